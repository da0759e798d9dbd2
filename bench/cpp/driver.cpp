// The C++ driver. bench/run.py describes the protocol.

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

constexpr std::size_t fill_batch = 100;

void expect_backlog(redkit::Queue& queue, std::size_t expected) {
  const auto stats = queue.stats();
  expect("queued", stats.ready + stats.active + stats.delayed + stats.dead, expected);
}

void fill(redkit::Queue& queue, const Job& job, std::size_t batch) {
  const std::vector<std::string> bodies(batch, job.body);
  for (std::size_t sent = 0; sent < job.count; sent += batch) queue.send_many(bodies);
}

double lock(redkit::Client& client, const Job& job) {
  auto mutex = client.lock(job.name);
  return timed([&] {
    for (std::size_t i = 0; i < job.count; ++i) mutex.acquire().release();
  });
}

double send(redkit::Client& client, const Job& job) {
  auto queue = client.queue(job.name);
  const double seconds = timed([&] {
    for (std::size_t i = 0; i < job.count; ++i) queue.send(job.body);
  });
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
  expect("handlers at once", job.width, 1);
  auto queue = client.queue(job.name);
  fill(queue, job, fill_batch);
  const std::size_t expected = job.count * job.body.size();
  std::atomic<std::size_t> seen{0};
  std::promise<void> complete;
  const double seconds = timed([&] {
    auto all_seen = complete.get_future();
    auto worker = queue.consume([&](redkit::Message& message) {
      if ((seen += message.data().size()) == expected) complete.set_value();
    });
    all_seen.wait();
    worker.stop();
  });
  expect_backlog(queue, 0);
  expect("bytes handled", seen, expected);
  return seconds;
}

double put(redkit::Client& client, const Job& job) {
  return timed([&] {
    for (std::size_t i = 0; i < job.count; ++i) client.set(job.name, job.body);
  });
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
    {"lock", lock}, {"send", send}, {"bulk", bulk}, {"consume", consume}, {"put", put}, {"pipeline", pipeline}};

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
