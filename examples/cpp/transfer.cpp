// Thirty transfers of 10 race for a balance of 200. Exactly twenty succeed.

#include <future>
#include <iostream>
#include <redkit.hpp>

constexpr auto ada = "{example}:ada", bob = "{example}:bob";

bool transfer(redkit::Reads& read, redkit::Writes& write) {
  if (std::stoi(read.get(ada).value()) < 10) return false;
  write.decrby(ada, 10).incrby(bob, 10);
  return true;
}

int main() {
  redkit::Client client;
  client.mset({{ada, 200}, {bob, 0}});
  std::vector<std::future<bool>> racers(30);
  for (auto& racer : racers) racer = std::async(std::launch::async, [&] { return client.transaction(transfer); });
  int made = 0;
  for (auto& racer : racers) made += racer.get();
  std::cout << made << " transfers: ada has " << *client.getdel(ada) << ", bob has " << *client.getdel(bob) << '\n';
}
