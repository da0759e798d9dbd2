// Loads 10,000 hashes one by one, and then in bulk.

#include <iostream>
#include <numeric>
#include <redkit.hpp>

template <class Work>
void timed(const char* label, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::cout << label << ": " << took.count() << " s\n";
}

int main() {
  redkit::Client client;
  std::vector<int> users(10'000);
  std::iota(users.begin(), users.end(), 0);
  const auto store = [](auto& target, int n) {
    const auto id = std::to_string(n);
    target.hset_many("example:user:" + id, {{"name", "user " + id}, {"age", n % 90}});
  };

  timed("one by one", [&] {
    for (const int n : users) store(client, n);
  });
  client.delete_matching("example:user:*");

  timed("in bulk", [&] { client.bulk_load(users, store); });
  std::cout << "loaded " << client.delete_matching("example:user:*") << '\n';
}
