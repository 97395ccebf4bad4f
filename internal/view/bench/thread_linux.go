package bench

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that ends with it, so that nothing else
// inherits the thread's CPU or its network namespace.
func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- work()
			return
		}
		// The main thread never ends. While it is held here, the next one is another.
		err := onOwnThread(work)
		runtime.UnlockOSThread()
		done <- err
	}()
	return <-done
}

// pin keeps this thread on a CPU, or with -1 on the first that it may use, and returns that.
func pin(cpu int) (int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return 0, fmt.Errorf("find this process's CPUs: %w", err)
	}
	if cpu < 0 {
		cpu = 0
		for !set.IsSet(cpu) {
			cpu++
		}
	}
	set.Zero()
	set.Set(cpu)
	if unix.SchedSetaffinity(0, &set) != nil {
		return 0, fmt.Errorf("--cpu %d: there is no such CPU, or this process may not use it", cpu)
	}
	return cpu, nil
}

// isolate moves this thread away from the machine's network, if a test run would act on it.
func (m *measurement) isolate() error {
	for _, object := range m.objects {
		function := object.ActsOnNetwork()
		if function == "" {
			continue
		}
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("%s calls %s, which acts on the network even in a test run, and a network namespace for it needs CAP_SYS_ADMIN: %w",
				object.Path, function, err)
		}
		m.note("%s calls %s, which acts on the network even in a test run, so it ran in a network namespace without devices or routes", object.Path, function)
		break
	}
	return nil
}
