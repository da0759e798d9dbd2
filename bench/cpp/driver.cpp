// The C++ driver. bench/drivers.py describes the protocol.

#include <redkit.hpp>

#include <atomic>
#include <future>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "job.hpp"

namespace {

constexpr std::size_t fill_bytes = 10'000'000, keys = 1000;

void expect_backlog(redkit::Queue& queue, std::size_t expected) {
  const auto stats = queue.stats();
  expect("queued", stats.ready + stats.active + stats.delayed + stats.dead, expected);
}

void fill(redkit::Queue& queue, const Job& job, std::size_t batch) {
  std::vector<redkit::Body> bodies(batch, redkit::bytes(job.body));
  for (std::size_t sent = 0; sent < job.count; sent += batch) {
    bodies.resize(std::min(batch, job.count - sent), bodies[0]);
    queue.send_many(bodies);
  }
}

// Times calls on as many threads as the job is wide. Each gets a number, and says whether it came out right.
template <class Call>
double time_calls(const Job& job, Call call) {
  const auto lane = [&](std::size_t first) {
    for (auto number = first; number < job.count; number += job.width) expect("right answers", call(number), 1);
  };
  return timed([&] {
    std::vector<std::future<void>> others;
    for (std::size_t first = 1; first < job.width; ++first) others.push_back(std::async(std::launch::async, lane, first));
    lane(0);
    for (auto& other : others) other.get();
  });
}

double cycle(const Job& job, const std::vector<redkit::Lock>& locks) {
  return time_calls(job, [&](std::size_t number) { return locks[number % locks.size()].acquire().release(), true; });
}

double lock(redkit::Client& client, const Job& job) {
  std::vector<redkit::Lock> locks;
  for (std::size_t lane = 0; lane < job.width; ++lane) locks.push_back(client.lock(job.key(lane)));
  return cycle(job, locks);
}

double semaphore(redkit::Client& client, const Job& job) { return cycle(job, {client.semaphore(job.name, keys)}); }

double transaction(redkit::Client& client, const Job& job) {
  return time_calls(job, [&](std::size_t number) {
    return client.transaction([key = job.key(number % job.width)](redkit::Reads& read, redkit::Writes& write) {
      const auto count = std::stoul(read.get(key).value_or("0"));
      write.set(key, count + 1);
      return count;
    }) == number / job.width;
  });
}

double cache(redkit::Client& client, const Job& job) {
  const auto values = client.cache(job.name);
  const auto count = std::min(keys, fill_bytes / job.body.size());
  for (std::size_t key = 0; key < count; ++key) values.get(std::to_string(key), [&](auto&) { return job.body; });
  const auto missed = [](auto&) { return std::nullopt; };
  return time_calls(job, [&](std::size_t number) { return values.get(std::to_string(number % count), missed).has_value(); });
}

double bloom(redkit::Client& client, const Job& job) {
  const auto known = client.bloom(job.name, 1'000'000);
  for (std::size_t item = 0; item < keys; ++item) known.add(item);
  return time_calls(job, [&](std::size_t number) { return known.contains(number % keys); });
}

double limit(redkit::Client& client, const Job& job) {
  const auto limiter = client.rate_limiter(job.name, 1'000'000'000, std::chrono::seconds{1'000'000});
  return time_calls(job, [&](std::size_t number) { return limiter.try_acquire(number % keys).allowed; });
}

double send(redkit::Client& client, const Job& job) {
  auto queue = client.queue(job.name);
  const double seconds = time_calls(job, [&](std::size_t) { return !queue.send(redkit::bytes(job.body)).empty(); });
  expect_backlog(queue, job.count);
  return seconds;
}

double bulk(redkit::Client& client, const Job& job) {
  auto queue = client.queue(job.name);
  const double seconds = timed([&] { fill(queue, job, job.width); });
  expect_backlog(queue, job.count);
  return seconds;
}

double consume(redkit::Client& client, const Job& job) {
  redkit::ConsumeOptions options;
  options.concurrency = static_cast<int>(job.width);
  auto queue = client.queue(job.name);
  fill(queue, job, std::min<std::size_t>(100, fill_bytes / job.body.size()));
  const std::size_t expected = job.count * job.body.size();
  std::atomic<std::size_t> seen{0};
  std::promise<void> complete;
  const double seconds = timed([&] {
    auto all_seen = complete.get_future();
    auto worker = queue.consume([&](redkit::Message& message) {
      if ((seen += message.data().size()) == expected) complete.set_value();
    }, options);
    all_seen.wait();
    worker.stop();
  });
  expect_backlog(queue, 0);
  expect("bytes handled", seen, expected);
  return seconds;
}

double put(redkit::Client& client, const Job& job) {
  return time_calls(job, [&](std::size_t) { return client.set(job.name, job.body), true; });
}

double pipeline(redkit::Client& client, const Job& job) {
  return timed([&] {
    for (std::size_t next = 0; next < job.count;) {
      const auto batch = client.pipeline();
      for (std::size_t i = 0; i < job.width; ++i) batch.hset(job.key(next++), "field", job.body);
      for (const auto& reply : batch.execute()) expect("fields added", reply.integer, 1);
    }
  });
}

const std::map<std::string, double (*)(redkit::Client&, const Job&)> cases{
    {"lock", lock}, {"send", send}, {"bulk", bulk}, {"consume", consume}, {"put", put}, {"pipeline", pipeline},
    {"semaphore", semaphore}, {"transaction", transaction}, {"cache", cache}, {"bloom", bloom}, {"limit", limit}};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 8) {
    throw std::invalid_argument("usage: driver CASE LIBRARY URL WARMUP COUNT WIDTH SIZE");
  }
  redkit::Client client{argv[3]};
  const auto run = [&](const Job& job) {
    const bool ours = argv[2] == std::string{"redkit"};
    return ours ? cases.at(argv[1])(client, job) : with_hiredis(argv[1], argv[3], job);
  };
  const std::size_t width = std::stoul(argv[6]);
  const std::string body(std::stoul(argv[7]), 'x');
  run({"warmup", std::stoul(argv[4]), width, body});
  const double seconds = run({"bench", std::stoul(argv[5]), width, body});
  std::cout << "{\"seconds\": " << seconds << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
