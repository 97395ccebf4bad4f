package export

// numbering gives distinct texts the numbers from 0. The zero value has none.
type numbering struct {
	texts   []string
	numbers map[string]int
}

func (n *numbering) of(text string) int {
	number, known := n.numbers[text]
	if known {
		return number
	}
	if n.numbers == nil {
		n.numbers = map[string]int{}
	}
	n.numbers[text] = len(n.texts)
	n.texts = append(n.texts, text)
	return len(n.texts) - 1
}
