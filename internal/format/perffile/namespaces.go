package perffile

// NamespaceKinds names the entries of Namespaces.Links, as /proc/PID/ns does.
var NamespaceKinds = [...]string{"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"}

// Namespaces is a RecordNamespaces: those that a thread is in from now on.
type Namespaces struct {
	PID, TID int32
	Links    [len(NamespaceKinds)]NamespaceLink
}

// NamespaceLink identifies a namespace. It is zero for a kind that the kernel lacks.
type NamespaceLink struct{ Device, Inode uint64 }

// Namespaces decodes a RecordNamespaces.
func (r *Record) Namespaces() (Namespaces, error) {
	c := r.cursor()
	n := Namespaces{PID: c.i32(), TID: c.i32()}
	for i := range min(c.u64(), uint64(len(n.Links))) {
		n.Links[i] = NamespaceLink{Device: c.u64(), Inode: c.u64()}
	}
	return n, c.err()
}

// Append appends n as a record of e.
func (n Namespaces) Append(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, RecordNamespaces, 0)
	b = appendWords(appendPair(b, n.PID, n.TID), uint64(len(n.Links)))
	for _, link := range n.Links {
		b = appendWords(b, link.Device, link.Inode)
	}
	return e.endWithSampleID(b, start, id)
}
