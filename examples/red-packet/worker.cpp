// The giveaway's C++ worker; see run.py.

#include <iostream>
#include <random>
#include <redkit.hpp>
#include <sstream>

using namespace std::chrono_literals;

int main(int, char** argv) {
  const std::string prefix = argv[1];
  const redkit::Client client{redkit::ClientOptions{prefix}};
  const auto lock = client.lock("lock", {1s});
  const auto claims = client.queue("claims", {1s}), payouts = client.queue("payouts", {1s});
  std::mt19937 random{std::random_device{}()};

  const auto drawing = claims.consume([&](redkit::Message& claim) {
    const std::string guest{claim.data()};
    lock.acquire().transaction([&](redkit::Reads& read, redkit::Writes& write) {
      if (read.hexists(prefix + "drawn", guest)) return;
      const auto pot = read.hmget(prefix + "pot", {"cents", "shares"});
      const int cents = std::stoi(pot[0].value()), shares = std::stoi(pot[1].value());
      const int share = shares == 1 ? cents : std::uniform_int_distribution{1, 2 * (cents / shares) - 1}(random);
      write.hset_many(prefix + "pot", {{"cents", cents - share}, {"shares", shares - 1}});
      write.hset(prefix + "drawn", guest, share).send(payouts, guest + ' ' + std::to_string(share));
    });
  });

  const auto paying = payouts.consume([&](redkit::Message& payout) {
    std::string guest;
    int share = 0;
    std::istringstream{std::string{payout.data()}} >> guest >> share;
    payout.transaction([&](redkit::Reads&, redkit::Writes& write) {
      write.hincrby(prefix + "wallets", guest, share).hincrby(prefix + "payments", guest, 1);
      write.hincrby(prefix + "by", "C++", 1);
    });
  });

  std::cout << "ready" << std::endl;
  drawing.wait();
}
