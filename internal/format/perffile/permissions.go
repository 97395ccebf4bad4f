package perffile

// Permissions returns a mapping's protection and sharing as /proc does, such as "r-xp".
func (m *Mmap) Permissions() string {
	letter := func(bits uint32, letters string) byte { return letters[min(bits, 1)] }
	return string([]byte{letter(m.Prot&ProtRead, "-r"), letter(m.Prot&ProtWrite, "-w"), letter(m.Prot&ProtExec, "-x"), letter(m.Flags&MapShared, "ps")})
}
