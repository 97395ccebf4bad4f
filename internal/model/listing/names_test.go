package listing_test

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func TestBriefName(t *testing.T) {
	const tree = "std::_Rb_tree<int, std::pair<int const, int>, std::less<int> >"
	for _, c := range [][2]string{
		{"std::vector<int>::size", "std::vector<int>::size"},
		{tree + "::_S_right", "std::_Rb_tree<…>::_S_right"},
		{tree + "::operator<<", "std::_Rb_tree<…>::operator<<"},
		{tree + "::operator->", "std::_Rb_tree<…>::operator->"},
		{"<core::slice::iter::Iter<T> as core::iter::traits::iterator::Iterator>::fold", "core::slice::iter::Iter<…>::fold"},
		{"core::ops::function::impls::Wrapper<fn(u64) -> u64>::call_mut::{{closure}}", "impls::Wrapper<…>::call_mut::{{closure}}"},
		{"github.com/someone/something/internal/server.(*Server).Serve", "github.com/someone/something/internal/server.(*Server).Serve"},
	} {
		if got := listing.BriefName(c[0]); got != c[1] {
			t.Errorf("%s became %s, want %s", c[0], got, c[1])
		}
	}
}

func TestWhatAQueryMayMean(t *testing.T) {
	for _, c := range []struct {
		query, symbol string
		want          bool
	}{
		{"work", "work.isra.0.cold", true},
		{"memcpy", "memcpy@@GLIBC_2.14", true},
		{"memcpy", "memcpy@plt", false},
		{"work", "network", false},
		{"work", "work_fn", false},
		{"main", "main.work", false},
		{"Work", "main.(*T).Work", true},
		{"server.Run", "example.org/app/server.Run", true},
		{"sum", "app::Box<int>::sum", true},
		{"Box::sum", "app::Box<int>::sum", true},
		{"Box<…>::sum", "app::Box<int>::sum", true},
		{"Box<long>::sum", "app::Box<int>::sum", false},
		{"app::run(void (*)(int)) const", "app::run", true},
		{"app::Task::operator()", "app::Task::operator()", true},
		{"_ZN3app3runEi", "app::run", true},
	} {
		if got := listing.NewQuery(c.query).MayMean(&resolve.Function{Name: c.symbol}); got != c.want {
			t.Errorf("%s may mean %s: %v", c.query, c.symbol, got)
		}
	}
}
