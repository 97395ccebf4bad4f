package perffile

import "testing"

func FuzzCPUTime(f *testing.F) {
	f.Add(CPUTime{From: 1, To: 9, Event: 2, Running: 3, Idle: 4, User: 5, CPUs: 6, Stopped: true}.Encode())
	f.Fuzz(func(t *testing.T, payload []byte) {
		span, err := DecodeCPUTime(payload)
		if err != nil {
			return
		}
		if again, err := DecodeCPUTime(span.Encode()); err != nil || again != span {
			t.Errorf("%+v came back as %+v, %v", span, again, err)
		}
	})
}
