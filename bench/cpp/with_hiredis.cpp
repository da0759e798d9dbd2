#include <hiredis.h>

#include <memory>

#include "job.hpp"

namespace {

void append(redisContext* context, std::initializer_list<std::string_view> words) {
  const char* args[4];
  std::size_t sizes[4];
  int count = 0;
  for (const auto word : words) args[count] = word.data(), sizes[count++] = word.size();
  redisAppendCommandArgv(context, count, args, sizes);
}

void expect_reply(redisContext* context, int type, long long integer) {
  redisReply* reply = nullptr;
  redisGetReply(context, reinterpret_cast<void**>(&reply));
  expect("good replies", reply && reply->type == type && reply->integer == integer, 1);
  freeReplyObject(reply);
}

}  // namespace

double with_hiredis(const std::string& work, const std::string& url, const Job& job) {
  const int port = std::stoi(url.substr(url.rfind(':') + 1));
  const std::unique_ptr<redisContext, void (*)(redisContext*)> owned{redisConnect("127.0.0.1", port), redisFree};
  const auto context = owned.get();
  return timed([&] {
    for (std::size_t next = 0; next < job.count;) {
      if (work == "put") {
        append(context, {"SET", job.name, job.body});
        expect_reply(context, REDIS_REPLY_STATUS, 0);
        ++next;
        continue;
      }
      for (std::size_t i = 0; i < job.width; ++i) append(context, {"HSET", job.key(next++), "field", job.body});
      for (std::size_t i = 0; i < job.width; ++i) expect_reply(context, REDIS_REPLY_INTEGER, 1);
    }
  });
}
