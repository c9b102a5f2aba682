#include <iostream>

#include "coppice/core/version.hpp"

int main() { std::cout << "coppice " << coppice::version() << '\n'; }
