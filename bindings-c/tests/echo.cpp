// Sends each message of one queue on to another, as the kind that it came as.

#include <redkit.hpp>

int main() {
  const redkit::Client client;
  const auto out = client.queue("out");
  const auto echo = [&](redkit::Message& message) {
    redkit::SendOptions options;
    options.headers = message.headers();
    out.send({message.kind(), message.data()}, options);
  };
  client.queue("in").consume(echo).wait();
}
