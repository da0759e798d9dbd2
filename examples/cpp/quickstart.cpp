#include <iostream>
#include <redkit.hpp>

using namespace std::chrono_literals;

int main() {
  redkit::Client client;  // $REDIS_URL, or pass "redis://localhost:6379"
  auto queue = client.queue("emails");
  {
    auto guard = client.lock("lock:order:42").acquire(5s);
    queue.send("order 42, fence " + std::to_string(guard.fence()));
  }

  redkit::CancelToken done;
  auto worker = queue.consume([&](redkit::Message& message) {
    std::cout << "got " << message.data() << '\n';  // returning acks it; throwing retries it
    done.cancel();
  });
  worker.wait(done);
}
