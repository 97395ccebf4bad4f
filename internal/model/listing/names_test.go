package listing_test

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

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
		{"…Box<…>::sum", "app::Box<int>::sum", true},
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
