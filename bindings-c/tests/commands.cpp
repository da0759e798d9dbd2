#include <future>
#include <numeric>

#include "check.hpp"

using Texts = std::vector<std::string>;

TEST(typed_commands_take_and_give_standard_types) {
  client.set("k", 0.25);
  client.mset(std::map<std::string, int>{{"a", 1}, {"b", 2}});
  CHECK(client.get("k") == "0.25" && !client.get("none") && client.incrby("a", -3) == -2);
  CHECK(client.mget({"b", "none"}) == std::vector<std::optional<std::string>>{"2", std::nullopt});
  CHECK(client.rpush("l", {"x", 7}) == 2 && client.rpush("l", Texts{"y"}) == 3 && client.rpush("l", "z") == 4);
  CHECK(client.lrange("l", 0, -1) == Texts{"x", "7", "y", "z"} && client.blpop("l", 1s)->second == "x");
  CHECK(client.hset_many("h", {{"f", 1}, {"g", "é"}}) == 2 && client.hgetall("h").at("g") == "é");
  CHECK(client.zadd("z", {{"a", 1.5}}) == 1 && client.zscore("z", "a") == 1.5);
  CHECK(client.zrange_with_scores("z", 0, -1).at(0) == std::pair<std::string, double>{"a", 1.5});
  CHECK(client.expire("k", 1min) && client.ttl("k") > 50 && !client.set_nx_px("k", 1, 1s));
  CHECK(client.sadd("s", {1, 2}) == 2 && client.smembers("s").count("2") && client.del({"s", "k"}) == 2);
  for (const auto& [member, score] : client.zscan("z")) client.set(member, score);
  CHECK(client.get("a") == "1.5" && client.call({"GET", "a"}).as<double>() == 1.5);
  for (const auto* key : {"a", "none"}) {
    CHECK(throws<std::invalid_argument>("not a number", [&] { return client.call({"GET", key}).as<std::int64_t>(); }));
  }
}

TEST(an_error_in_a_pipeline_comes_with_the_other_replies) {
  const auto pipeline = client.atomic_pipeline();
  CHECK(pipeline.set("k", 1).llen("k").call({"INCR", "k"}).execute_leniently().at(2).integer == 2);
  try {
    pipeline.llen("k").incr("k").execute();
    CHECK(false);
  } catch (const redkit::ServerError& error) {
    CHECK(error.replies().at(0).code == REDKIT_SERVER_ERROR && error.replies().at(1).integer == 3);
  }
  pipeline.incr("k").reset();
  CHECK(pipeline.size() == 0);
}

TEST(a_bulk_load_a_scan_and_batch_deletes) {
  std::vector<int> numbers(12'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::size_t> reports;
  client.bulk_load(numbers, [](auto& pipeline, int n) { pipeline.set(n, n); }, [&](auto n) { reports.push_back(n); });
  CHECK(reports == std::vector<std::size_t>{10'000, 12'000});
  std::set<std::string> keys;
  for (const auto& key : client.scan({"1???"})) keys.insert(key);
  CHECK(client.delete_many(keys) == 1000 && client.delete_matching("*") == 11'000);
}

TEST(transactions_under_contention_under_a_guard_and_with_an_ack) {
  const auto queue = client.queue("q");
  const auto add = [&](redkit::Reads& read, redkit::Writes& write) {
    const int next = std::stoi(read.get("n").value_or("0")) + 1;
    write.set("n", next).send(queue, "added");
    return next;
  };
  std::vector<std::future<int>> threads;
  for (int n = 0; n < 16; ++n) threads.push_back(std::async(std::launch::async, [&] { return client.transaction(add); }));
  for (auto& thread : threads) thread.get();
  CHECK(client.lock("x").acquire().transaction(add) == 17 && queue.receive()->transaction(add) == 18);
  CHECK(eventually([&] { return has(queue, 17, 0, 0); }));

  const auto spoil = [&](auto& read, auto&) { read.get("n"), client.incr("n"); };
  CHECK(throws<redkit::Conflict>("2 attempts", [&] { client.transaction(spoil, {2}); }));
  const auto refuse = [](auto&, auto& write) { write.del("n"), throw std::domain_error("no"); };
  CHECK(throws<std::domain_error>("no", [&] { client.transaction(refuse); }) && client.get("n") == "20");
}

TEST(fresh_credentials_reach_the_core) {
  client.call({"ACL", "SETUSER", "ada", "on", ">pw", "+@all"});
  client.set_credentials("ada", "pw");
  CHECK(client.call({"ACL", "WHOAMI"}).text == "ada");
}

TEST(a_subscription_gives_messages_and_gaps) {
  const auto subscription = client.subscribe("a", "b*");
  CHECK(!subscription.receive(10ms) && client.publish("bee", "hi") == 1);
  const auto event = subscription.receive();
  CHECK(!event->gap && event->channel == "bee" && event->data == "hi" && event->pattern == "b*");
  client.call({"CLIENT", "KILL", "TYPE", "pubsub"});
  CHECK(subscription.receive()->gap);
}

TEST(a_cache_loads_what_is_missing_and_survives_a_loader_that_throws) {
  redkit::CacheOptions options;
  options.bloom = client.bloom("ids", 100);
  CHECK(options.bloom->add_many({1, 2, 3}) == 3 && options.bloom->contains("2") && !options.bloom->contains(4));
  const auto cache = client.cache("users", options);
  const auto fail = [](const std::string&) -> std::string { throw std::runtime_error("down"); };
  CHECK(throws<std::runtime_error>("down", [&] { return cache.get("1", fail); }));
  CHECK(cache.get("1", [](const auto& key) { return redkit::Cached{"[" + key + "]", redkit::Kind::json}; })->data == "[1]");
  CHECK(cache.get("1", fail)->kind == redkit::Kind::json && !cache.get("4", fail));

  const auto found = cache.get_many({"1", "2", "3", "4"}, [](const auto& keys) {
    CHECK(keys == std::vector<std::string>{"2", "3"});
    return std::map<std::string, std::string>{{"2", "two"}};
  });
  CHECK(found.size() == 2 && found.at("2").data == "two" && !cache.get("3", fail));
  cache.invalidate("2");
  CHECK(!cache.get("2", [](const auto&) { return std::optional<std::string>{}; }));
}

TEST(a_rate_limiter_refuses_past_its_burst) {
  const auto limiter = client.rate_limiter("api", 1, 1h, 3);
  limiter.acquire("a");
  CHECK(limiter.try_acquire("a", 2) && limiter.try_acquire("a").retry_after > 59min);
  CHECK(throws<redkit::LockTimeout>("api", [&] { limiter.acquire("a", 1, 1s); }));
}
