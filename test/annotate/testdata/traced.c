// A program with the USDT probe "shop:sale", whose file offset it prints.
#include <stdio.h>

extern const char probe[], __executable_start[];

int main(void)
{
	asm volatile("probe: nop\n"
		     ".pushsection .note.stapsdt, \"\", \"note\"\n"
		     ".balign 4\n"
		     ".4byte 8, 2f-1f, 3\n"
		     ".asciz \"stapsdt\"\n"
		     "1: .8byte probe, 0, 0\n"
		     ".asciz \"shop\", \"sale\", \"\"\n"
		     "2: .balign 4\n"
		     ".popsection");
	printf("%td\n", probe - __executable_start);
}
