// The C++ driver; see README.md. Each conversation has a thread.

#include <atomic>
#include <condition_variable>
#include <deque>
#include <iostream>
#include <redkit.hpp>
#include <sstream>

namespace {

using Words = std::vector<std::string>;
using Millis = std::chrono::milliseconds;

constexpr Millis kRetryDelay{20};

Words split(const std::string& text, char at) {
  Words words;
  std::istringstream stream{text};
  for (std::string word; std::getline(stream, word, at);) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

Words from(const Words& words, std::size_t first) { return {words.begin() + first, words.end()}; }
Millis millis(const std::string& word) { return Millis{std::stoi(word)}; }

void say(const std::string& id, const std::string& text) {
  static std::mutex output;
  const std::lock_guard hold{output};
  std::cout << id << ' ' << text << std::endl;
}

struct Talk;
std::mutex shared;
std::map<std::string, Talk*> talks;
std::optional<redkit::Client> client;
Millis lease;

struct Talk {
  explicit Talk(std::string name) : id(std::move(name)) {
    const std::lock_guard hold{shared};
    talks[id] = this;
  }
  ~Talk() {
    const std::lock_guard hold{shared};
    talks.erase(id);
    say(id, "end");
  }

  Words hear() {
    std::unique_lock hold{shared};
    told.wait(hold, [&] { return !orders.empty(); });
    auto order = std::move(orders.front());
    orders.pop_front();
    return order;
  }

  template <class Work>
  void reporting(Work work) {
    static const std::map<redkit_code, std::string> kinds{
        {REDKIT_LOCK_TIMEOUT, "LockTimeout"}, {REDKIT_LOCK_LOST, "LockLost"},
        {REDKIT_UNAVAILABLE, "Unavailable"},  {REDKIT_OUTCOME_UNKNOWN, "OutcomeUnknown"},
        {REDKIT_SERVER_ERROR, "ServerError"}, {REDKIT_CONFLICT, "Conflict"},
        {REDKIT_CANCELLED, "Cancelled"}};
    try {
      work();
    } catch (const redkit::Error& error) {
      const auto kind = kinds.count(error.code()) ? kinds.at(error.code()) : "Other";
      say(id, "error " + kind + ' ' + std::to_string(error.sent()) + ' ' + error.what());
    }
  }

  const std::string id;
  const redkit::CancelToken cancel;
  std::deque<Words> orders;
  std::condition_variable told;
};

const redkit::Queue& queue(const std::string& name) {
  static std::map<std::string, redkit::Queue> queues;
  const std::lock_guard hold{shared};
  redkit::QueueOptions options{lease, 1000};
  options.partitions = std::stoi(split(name + "#1", '#')[1]);
  if (!queues.count(name)) queues.emplace(name, client->queue(name, options));
  return queues.at(name);
}

template <class Owner>
void transact(Talk& talk, const Owner& owner, const Words& keys) {
  owner.transaction([&](redkit::Reads& read, redkit::Writes& write) {
    std::string values = "read";
    for (const auto& key : keys) values += ' ' + read.get(key).value_or("");
    say(talk.id, values);
    for (const auto& word : from(talk.hear(), 1)) {
      const auto command = split(word, ',');
      command[0] == "send" ? write.send(queue(command[1]), command[2]) : write.call(command);
    }
  });
}

void give_up(const redkit::Guard* guard, const Words&) { guard->release(); }

void give_up(const redkit::Message* job, const Words& order) {
  const auto& message = job[std::stoi(order[1])];
  if (order[2] == "ack") message.ack();
  if (order[2] == "rollback") message.rollback();
  if (order[2] == "retry") message.retry(kRetryDelay);
  if (order[2] == "dead") message.dead_letter();
}

// Takes orders for a guard or for messages, and returns the verdict to leave with.
template <class Held>
std::string obey(Talk& talk, const Held* held) {
  for (;;) {
    const auto order = talk.hear();
    if (order[0] == "leave") return order[1];
    talk.reporting([&] {
      if (order[0] == "held") return say(talk.id, held->held() ? "ok 1" : "ok 0");
      order[0] == "transact" ? transact(talk, *held, from(order, 1)) : give_up(held, order);
      say(talk.id, "ok");
    });
  }
}

redkit::Lock lock_of(const std::string& mode, const std::string& name, const redkit::LockOptions& options) {
  if (mode == "mutex") return client->lock(name, options);
  if (mode == "multi") return client->multi_lock(split(name, ','), options);
  if (mode == "read") return client->rwlock(name, options).read();
  if (mode == "write") return client->rwlock(name, options).write();
  return client->semaphore(name, std::stoi(split(mode, '/')[1]), std::stoi(mode), options);
}

void lock(Talk& talk, const Words& words) {
  const auto guard = lock_of(words[1], words[2], {lease, millis(words[3]), {}, words[4]}).acquire(talk.cancel);
  std::string line = "ok";
  for (const auto& name : split(words[2], ',')) line += ' ' + std::to_string(guard.fence(name));
  say(talk.id, line);
  obey(talk, &guard);
}

void send(Talk& talk, const Words& words) {
  redkit::SendOptions options;
  if (words[2] != "-") options.group = words[2];
  if (words[3] != "-") options.dedupe_key = words[3];
  if (words[4] != "0") options.delay = millis(words[4]);
  if (words[5] != "0") options.priority = std::stoi(words[5]);
  std::vector<redkit::Outgoing> messages;
  for (const auto& body : from(words, 6)) messages.emplace_back(body, options);
  queue(words[1]).send_many(messages, talk.cancel);
  say(talk.id, "ok");
}

void receive(Talk& talk, const Words& words) {
  const auto message = queue(words[1]).receive(millis(words[2]), talk.cancel);
  say(talk.id, "ok " + std::string{message ? message->data() : ""});
  if (message) obey(talk, &*message);
}

void handle(const Talk& worker, const redkit::Message* messages, std::size_t count) {
  static std::atomic<int> jobs;
  Talk job{"j" + std::to_string(jobs++)};
  auto line = "job " + job.id;
  for (std::size_t i = 0; i < count; ++i) (line += ' ') += messages[i].data();
  say(worker.id, line);
  const auto verdict = obey(job, messages);
  if (verdict == "rollback") throw redkit::Rollback{};
  if (verdict == "retry") throw redkit::Retry{kRetryDelay};
  if (verdict == "dead") throw redkit::DeadLetter{};
}

void consume(Talk& talk, const Words& words) {
  const int concurrency = std::stoi(words[2]), batch_size = std::stoi(words[3]);
  const auto many = [&](std::vector<redkit::Message>& job) { handle(talk, job.data(), job.size()); };
  const auto one = [&](redkit::Message& message) { handle(talk, &message, 1); };
  const auto worker = batch_size ? queue(words[1]).consume_batch(many, {concurrency, {}, batch_size})
                                 : queue(words[1]).consume(one, {concurrency});
  talk.hear();
  worker.stop(lease);
  say(talk.id, "ok");
}

void commands(Talk& talk, const Words& words) {
  std::vector<redkit::Reply> replies;
  try {
    const auto pipeline = client->pipeline();
    for (const auto& word : from(words, 1)) pipeline.call(split(word, ','));
    replies = words.size() > 2 ? pipeline.execute(talk.cancel) : std::vector{client->call(split(words[1], ','), talk.cancel)};
  } catch (const redkit::Error& error) {
    if ((replies = error.replies()).empty()) throw;
  }
  std::string line = "ok";
  for (const auto& reply : replies) {
    line += reply.code == REDKIT_OK ? ' ' + std::to_string(reply.integer) : reply.code == REDKIT_OUTCOME_UNKNOWN ? " ?" : " -";
  }
  say(talk.id, line);
}

void transaction(Talk& talk, const Words& words) {
  transact(talk, *client, from(words, 1));
  say(talk.id, "ok");
}

}  // namespace

int main(int, char** argv) {
  redkit::ClientOptions options{{}, millis(argv[2])};
  if (argv[4][0] != '-') options.replicas = std::stoi(argv[4]);
  client.emplace(argv[1], options);
  lease = millis(argv[3]);
  const std::map<std::string, void (*)(Talk&, const Words&)> calls{
      {"lock", lock},       {"send", send},         {"receive", receive},
      {"consume", consume}, {"commands", commands}, {"transact", transaction}};

  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);) {
    const auto words = split(line, ' ');
    if (words[0] == "open") {
      std::thread{[talk = std::make_unique<Talk>(words[1]), call = calls.at(words[2]), args = from(words, 2)] {
        talk->reporting([&] { call(*talk, args); });
      }}.detach();
      continue;
    }
    const std::lock_guard hold{shared};
    if (const auto talk = talks.find(words[1]); talk == talks.end()) {
      say(words[1], "end");
    } else if (words[0] == "cancel") {
      talk->second->cancel.cancel();
    } else {
      talk->second->orders.push_back(from(words, 2));
      talk->second->told.notify_one();
    }
  }
  std::_Exit(0);
}
