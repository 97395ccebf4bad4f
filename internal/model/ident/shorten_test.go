package ident

import "testing"

func TestShortenKeepsWhatTellsNamesApart(t *testing.T) {
	const dfs = "std::__detail::_Executor<char const*, std::allocator<int>, true>::_M_dfs"
	for _, c := range []struct {
		name  string
		width int
		want  string
	}{
		{dfs, 80, dfs},
		{dfs, 40, "std::__detail::_Executor<…>::_M_dfs"},
		{dfs, 21, "…_Executor<…>::_M_dfs"},
		{dfs, 3, "…_M_dfs"},
		{"big::number<long>::operator/", 5, "…operator/"},
		{"std::ostream::operator<<", 5, "…operator<<"},
		{"operators::sum", 5, "…sum"},
		{"<alloc::vec::Vec<fn() -> u8> as core::Drop>::drop", 45, "<alloc::vec::Vec<…> as core::Drop>::drop"},
		{"<alloc::vec::Vec<u8> as core::Drop>::drop", 30, "alloc::vec::Vec<…>::drop"},
		{"<alloc::vec::Vec<u8> as core::Drop>::drop", 15, "…Vec<…>::drop"},
		{"core::ops::function::impls::Wrapper<fn(u64) -> u64>::call_mut::{{closure}}", 48, "…impls::Wrapper<…>::call_mut::{{closure}}"},
		{"example.org/tree/heap.(*Heap[go.shape.[]int]).Push", 30, "…tree/heap.(*Heap[…]).Push"},
		{"bpf_trampoline_1[tcp_sendmsg]", 10, "bpf_trampoline_1[tcp_sendmsg]"},
		{"計算::熱い関数", 9, "…熱い関数"},
		{"never<closed\x1b", 4, `never<closed\x1b`},
	} {
		if got := Shorten(c.name, c.width); got != c.want {
			t.Errorf("%q in %d: %q, want %q", c.name, c.width, got, c.want)
		}
	}
}
