#include "check.hpp"

int main(int, char** argv) {
  redkit::Client client;
  cases.at(argv[1])(client);
}
