#include <map>
#include <string>

namespace shop {
template <typename T> struct Cart {
	std::map<std::string, T> items;
	__attribute__((noinline)) void add(const std::string &name, T n) { items.emplace(name, 0).first->second += n; }
};
}

int main(int argc, char **argv)
{
	shop::Cart<long> cart;
	for (int i = 0; i < argc; i++)
		cart.add(argv[i], i);
	return cart.items.size();
}
