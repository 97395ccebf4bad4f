// Spends the given milliseconds of CPU time in templates and the standard library.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace shop {
template <typename T> struct Cart {
	std::map<std::string, T> items;

	__attribute__((noinline)) void burn(int n)
	{
		volatile T sink = 0;
		for (int i = 0; i < n; i++)
			sink = sink * 31 + i;
	}

	__attribute__((noinline)) void fill()
	{
		std::vector<std::string> names;
		for (int i = 0; i < 200; i++) {
			std::ostringstream name;
			name << "an item with a long name " << rand() % 500;
			names.push_back(name.str());
		}
		std::sort(names.begin(), names.end(), [](const auto &a, const auto &b) { return b < a; });
		for (const auto &name : names)
			items[name]++;
		burn(50000);
		items.erase(items.begin());
	}
};
}

int main(int, char **argv)
{
	shop::Cart<unsigned long> cart;
	while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000))
		cart.fill();
}
