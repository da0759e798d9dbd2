// Plays a round for each line of input, as run.py describes.

#include <iostream>
#include <list>
#include <redkit.hpp>

using namespace std::chrono_literals;

void handle(redkit::Message& message) {
  if (message.data() == "0" && message.attempt() == 1) throw redkit::Retry{2ms};
}

void play(const redkit::Client& client, const std::string& name) {
  const auto lock = client.lock(name + ":lock");
  const auto queue = client.queue(name);
  {
    const auto guard = lock.acquire();
    try {
      (void)lock.acquire(2ms);
    } catch (const redkit::LockTimeout&) {
    }
    guard.transaction([](redkit::Reads& read, redkit::Writes& write) {
      (void)read.get("count");
      write.incr("count");
    });
  }

  redkit::SendOptions options;
  options.group = options.dedupe_key = name;
  queue.send(std::string(2000, 'x'), options);
  queue.receive()->dead_letter("on purpose");
  queue.purge_dead();
  std::vector<std::string> work;
  for (int number = 0; number < 20; ++number) work.push_back(std::to_string(number));
  client.queue("work").send_many(work);

  client.semaphore(name + ":permits", 2).acquire().release();
  client.cache("cache", {1s}).get(name, [](const std::string& key) { return key; });
  client.rate_limiter("rate", 10).acquire(name);

  const auto events = client.subscribe(name);
  client.pipeline().publish(name, "news").unlink("count").execute();
  events.receive();
  try {
    client.call("NONSENSE");
  } catch (const redkit::ServerError&) {
  }
}

int main() {
  const redkit::Client client;
  redkit::ConsumeOptions options;
  options.concurrency = 4;
  const auto worker = client.queue("work").consume(handle, options);
  std::list<std::pair<redkit::Worker, std::string>> leaked;
  for (std::string name; std::getline(std::cin, name);) {
    play(client, name);
    const redkit::Client visitor;
    auto helper = visitor.queue("work").consume(handle);
    visitor.lock(name).acquire().release();
    if (name.rfind("leak", 0) == 0) {
      visitor.queue(name).send("left");
      leaked.emplace_back(std::move(helper), std::string(500'000, 'x'));
    } else {
      visitor.close();
    }
    std::cout << name << std::endl;
  }
}
