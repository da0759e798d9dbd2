#include <future>

#include "check.hpp"

TEST(std_unique_lock_excludes_threads_that_share_a_lock) {
  auto lock = client.lock("x");
  std::vector<std::future<void>> threads;
  client.call({"SET", "n", "0"});
  for (int thread = 0; thread < 4; ++thread) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (int turn = 0; turn < 50; ++turn) {
        const std::unique_lock held{lock, 30s};
        CHECK(held.owns_lock());
        client.call({"SET", "n", std::to_string(std::stoi(client.call({"GET", "n"}).text) + 1)});
      }
    }));
  }
  for (auto& thread : threads) thread.get();
  CHECK(client.call({"GET", "n"}).text == "200");
}

TEST(a_busy_lock_is_nothing_a_timeout_or_cancelled) {
  auto lock = client.lock("x");
  {
    const auto guard = lock.acquire();
    CHECK(guard.held() && guard.fence() > 0 && !lock.try_acquire());
    CHECK(!lock.try_lock_until(std::chrono::steady_clock::now() - 1s));
    CHECK(throws<redkit::LockTimeout>("\"x\"", [&] { return lock.acquire(20ms); }));
    const redkit::CancelToken token;
    const auto canceller = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(100ms);
      token.cancel();
    });
    CHECK(throws<redkit::Cancelled>("cancelled", [&] { return lock.acquire(token); }));
  }
  CHECK(lock.try_acquire(2s));
}

TEST(a_loss_is_thrown_by_release_and_never_by_the_destructor) {
  const auto told = client.lock("x").acquire(), silent = client.lock("y").acquire();
  client.call({"DEL", "x", "y"});
  CHECK(throws<redkit::LockLost>("deleted", [&] { told.release(); }));
}

TEST(a_guard_destroyed_during_an_outage_neither_throws_nor_raises_sigpipe) {
  redkit::ClientOptions impatient;
  impatient.timeout = 300ms;
  const redkit::Client over_tcp{impatient}, over_socket{std::getenv("REDIS_SOCKET_URL"), impatient};
  const auto first = over_tcp.lock("x").acquire(), second = over_socket.lock("y").acquire();
  // The server hangs up on a request this large while it is still being written.
  client.call({"CONFIG", "SET", "proto-max-bulk-len", "1mb"});
  for (const auto& each : {over_tcp, over_socket}) {
    CHECK(throws<redkit::Error>("", [&] { return each.call({"SET", "k", std::string(32 << 20, 'x')}); }));
  }
  CHECK(throws<redkit::OutcomeUnknown>("closed", [&] { return client.call({"SHUTDOWN", "NOSAVE"}); }));
  CHECK(throws<redkit::Unavailable>("cannot reach", [&] { return over_tcp.lock("z").try_acquire(); }));
}

TEST(mistakes_and_panics_are_errors) {
  using redkit::InvalidArgument;
  CHECK(throws<InvalidArgument>("redis://", [] { return redkit::Client{"localhost"}; }));
  CHECK(throws<InvalidArgument>("lease", [&] { return client.lock("x", {-1s}); }));
  CHECK(throws<InvalidArgument>("UTF-8", [&] { return client.lock("\xff"); }));
  CHECK(throws<InvalidArgument>("UTF-8", [&] { return client.queue("q").send("\xff"); }));
  CHECK(throws<InvalidArgument>("JSON", [&] { return client.queue("q").send(redkit::json("{")); }));
  CHECK(throws<redkit::Internal>("on purpose", [] { redkit::detail::check(redkit_test_panic()); }));
  CHECK(client.call({"DBSIZE"}).integer == 0);
}
