import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc knows the browser's names
      'eqeqeq': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'one-var': ['error', 'never'],
      'prefer-const': 'error',
      'max-lines': ['error', 200],
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({
        property, message: 'Names from recordings must stay text.',
      }))],
      // assets.go joins the modules by dropping their imports.
      'no-restricted-syntax': ['error', {
        selector: 'ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, ExportDefaultDeclaration, ExportSpecifier',
        message: 'Export declarations, and import them by name.',
      }],
    },
  },
];
