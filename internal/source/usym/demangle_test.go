package usym

import "testing"

func TestDemangle(t *testing.T) {
	for mangled, want := range map[string]string{
		"main":                               "main",
		"_start":                             "_start",
		"camlLedger__sum_rows_271":           "Ledger.sum_rows_271",
		"camlLedger.$3e$3e$3d_12":            "Ledger.>>=_12",
		"camlA__$":                           "A.$",
		"caml_alloc__small":                  "caml_alloc__small",
		"_Znot":                              "_Znot",
		"_ZN3foo3barEi":                      "foo::bar",
		"_ZN3foo3barEi.cold":                 "foo::bar",
		"_ZNSo5flushEv@@GLIBCXX_3.4":         "std::ostream::flush@@GLIBCXX_3.4",
		"_ZN3foo3bar17h05af221e174051e9E":    "foo::bar",
		"_RNvCs15kBYyAo9fc_7mycrate7example": "mycrate::example",
		"_ZN3std7__inner10_$LT$T$GT$17h07ac9118f36d271cE.llvm.1": "std::__inner::<T>",
		"_RNCNCNCNvNtCsjrHSEGnQ3l9_3std2rt5start00s_0B9_":        "std::rt::start::{closure#0}::{closure#0}::{closure#1}",
		"_RINvNCNvC1a1f03fooNtC1b1SBg_E":                         "a::f::{closure#0}::foo::<b::S, b::S>",
	} {
		if got := Demangle(mangled); got != want {
			t.Errorf("Demangle(%q) = %q, want %q", mangled, got, want)
		}
	}
}

func FuzzDemangle(f *testing.F) {
	f.Add("_RINvNCNvC1a1f03fooNtC1b1SBg_DG_NtC1c1Tp1XuEL_FUKCAhj1_EuE")
	f.Add("_ZN3std7__inner17h07ac9118f36d271cE")
	f.Fuzz(func(t *testing.T, name string) {
		if mended := mendRust("_R" + name); mendRust(mended) != mended {
			t.Errorf("mending %q again changes it", mended)
		}
		mendLegacyRust(name)
		if name != "" && Demangle(name) == "" {
			t.Error("the name is lost")
		}
	})
}
