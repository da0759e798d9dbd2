#include <atomic>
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

TEST(std_shared_lock_lets_readers_in_together) {
  auto lock = client.rwlock("doc");
  {
    const std::shared_lock first{lock};
    CHECK(std::async([&] { return std::shared_lock{lock, 5s}.owns_lock(); }).get());
    CHECK(!std::unique_lock{lock, 20ms}.owns_lock());
    const auto state = client.inspect_lock("doc");
    CHECK(state.kind == redkit::LockKind::read_write && state.holders.size() == 1 && state.holders[0].shared);
  }
  const std::unique_lock writing{lock, std::try_to_lock};
  CHECK(writing.owns_lock() && !std::shared_lock{lock, std::try_to_lock}.owns_lock());
}

TEST(semaphores_several_names_and_re_entry) {
  const auto two = client.semaphore("gpu", 3, 2).acquire();
  CHECK(!client.semaphore("gpu", 3, 2).try_acquire() && client.semaphore("gpu", 3).try_acquire());
  CHECK(throws<redkit::InvalidArgument>("3 permits", [&] { return client.semaphore("gpu", 4).acquire(); }));

  redkit::LockOptions again;
  again.reentrant = true;
  const auto both = client.multi_lock({"b", "a"}, again).acquire();
  CHECK(both.fence("a") == both.fence() && client.lock("b", again).acquire(5s).fence() == both.fence("b"));
  CHECK(!std::async([&] { return client.lock("b", again).try_acquire(); }).get());
}

TEST(a_loss_callback_runs_for_a_revoked_lock_and_not_for_a_released_one) {
  std::atomic<int> losses{0};
  const auto lock = client.lock("x", {1s});
  lock.acquire().on_lost([&] { ++losses; });
  auto guard = lock.acquire();
  guard.on_lost([&] { losses += 10; });
  CHECK(client.revoke_lock("x") == 1);
  CHECK(eventually([&] { return losses > 0; }));
  guard = lock.acquire();
  CHECK(losses == 10);
}

TEST(an_event_loop_acquires_sends_and_receives_on_one_thread) {
  std::atomic<bool> woken{false};
  redkit::Loop loop{[&] { woken = true; }};
  const auto run_until = [&](auto condition) {
    CHECK(eventually([&] {
      if (woken.exchange(false)) loop.poll();
      return condition();
    }));
  };
  const auto lock = client.lock("x");
  const auto queue = client.queue("q");
  std::optional<redkit::Guard> guard = lock.acquire();
  std::vector<std::string> log;

  loop.cancel(loop.acquire(lock, {}, [&](auto) { log.push_back("cancelled"); }));
  loop.acquire(lock, {}, [&](auto won) { guard = won.get(), log.push_back("won"); });
  loop.receive(queue, {}, [&](auto received) {
    const auto message = received.get();
    log.emplace_back(message->data());
    loop.ack(*message, [&](auto acked) { acked.get(), log.push_back("acked"); });
  });
  loop.acquire(lock, 10ms, [&](auto won) {
    CHECK(throws<redkit::LockTimeout>("busy", [&] { return won.get(); }));
    loop.send(queue, "hello", {}, [](auto sent) { CHECK(sent.get().size() == 26); });
  });
  run_until([&] { return log.size() == 2; });
  loop.ended(*guard, [](auto lost) { CHECK(!lost.get()); });
  loop.release(*guard, [](auto released) { released.get(); });
  loop.call(client, {"ECHO", "hi"}, [](auto reply) { CHECK(reply.get().text == "hi"); });
  run_until([&] { return loop.pending() == 0; });
  CHECK(log == std::vector<std::string>{"hello", "acked", "won"} && guard->held() && has(queue, 0, 0, 0));
}
