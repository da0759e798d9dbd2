#include <unistd.h>

#include <atomic>
#include <future>

#include "check.hpp"

static void lose(const redkit::Client& client, std::string_view name) {
  auto guard = client.lock(name).acquire();
  client.call({"DEL", name});
  CHECK(throws<redkit::LockLost>("deleted", [&] { guard.release(); }));
}

TEST(a_listener_has_heard_everything_by_the_time_its_client_is_destroyed) {
  std::vector<redkit::ClientEvent> events;
  redkit::ClientOptions options;
  options.on_event = [&](const redkit::ClientEvent& event) { events.push_back(event); };
  {
    const redkit::Client heard{options};
    lose(heard, "x");
    const auto queue = heard.queue("q");
    queue.send("");
    const auto worker = queue.consume([](redkit::Message&) { throw std::runtime_error("boom"); });
    CHECK(eventually([&] { return heard.counters().handler_errors > 0; }));
    CHECK(heard.counters().locks_lost == 1 && heard.counters().messages_sent == 1);
  }
  CHECK(events.at(0).kind == "lock_lost" && events[0].name == "x" && !events[0].is_error);
  CHECK(events.at(1).kind == "handler_failed" && events[1].is_error);
  CHECK(events[1].message.find("boom") != std::string::npos);
}

TEST(a_stuck_listener_holds_up_no_worker_and_learns_how_much_it_missed) {
  std::promise<void> go;
  std::atomic<std::uint64_t> failures{0}, missed{0};
  redkit::ClientOptions options;
  options.on_event = [&, stuck = go.get_future().share()](const redkit::ClientEvent& event) {
    stuck.wait();
    if (event.kind == "handler_failed") ++failures;
    if (event.kind == "events_dropped") missed += std::stoul(event.message);
  };
  const redkit::Client heard{options};
  redkit::QueueOptions once;
  once.max_attempts = 1;
  const auto queue = heard.queue("q", once);
  queue.send_many(std::vector<std::string>(1100, "bad"));
  const auto worker = queue.consume([](redkit::Message&) { throw std::runtime_error("boom"); });
  CHECK(eventually([&] { return has(queue, 0, 0, 1100); }));
  worker.stop();
  go.set_value();
  CHECK(eventually([&] { return missed > 0; }));
  CHECK(failures <= 1001 && failures + missed >= 1100 && missed == heard.counters().events_dropped);
}

TEST(with_no_listener_events_go_to_standard_error) {
  int ends[2];
  const int original = dup(2);
  CHECK(pipe(ends) == 0 && dup2(ends[1], 2) == 2);
  lose(client, "x");
  char line[200] = {};
  const auto size = read(ends[0], line, sizeof line - 1);
  dup2(original, 2);
  CHECK(size > 0 && std::string_view{line}.rfind("redkit: lock \"x\" was lost", 0) == 0);
}

TEST(health_shows_a_handler_that_overruns_and_why_a_worker_stopped) {
  redkit::ClientOptions options;
  options.warn_after = 50ms;
  const redkit::Client impatient{options};
  std::promise<void> go;
  const auto worker = impatient.queue("q").consume([stuck = go.get_future().share()](redkit::Message&) { stuck.wait(); });
  CHECK(worker.health().healthy());
  client.queue("q").send("");
  CHECK(eventually([&] { return worker.health().state == redkit::WorkerState::stuck; }));
  CHECK(worker.health().busy == 1 && worker.health().longest >= 50ms && worker.health().error.empty());
  go.set_value();

  client.set("text", "not a list");
  const auto failed = client.queue("text").consume([](redkit::Message&) {});
  CHECK(eventually([&] { return failed.health().state == redkit::WorkerState::stopped; }));
  CHECK(failed.health().error.find("consume queue") != std::string::npos);
}
