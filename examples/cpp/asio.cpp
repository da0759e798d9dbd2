// One Boost.Asio thread takes a lock, sends, releases and receives, and is never blocked.

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <iostream>
#include <redkit.hpp>

using namespace std::chrono_literals;

int main() {
  boost::asio::io_context io;
  auto running = boost::asio::make_work_guard(io);
  redkit::Loop loop{[&] { boost::asio::post(io, [&] { loop.poll(); }); }};

  const redkit::Client client;
  const auto queue = client.queue("example:asio");

  loop.receive(queue, 5s, [&](auto received) {
    const auto message = received.get().value();
    std::cout << "got " << message.data() << '\n';
    loop.ack(message, [&](auto acked) {
      acked.get();
      if (loop.pending() == 0) running.reset();
    });
  });

  loop.acquire(client.lock("example:asio:lock"), 5s, [&](auto won) {
    loop.send(queue, "order 42", {}, [&, guard = won.get()](auto sent) {
      sent.get();
      loop.release(guard, [&](auto released) {
        released.get();
        if (loop.pending() == 0) running.reset();
      });
    });
  });

  io.run();
}
