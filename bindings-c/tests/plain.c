// The header as C sees it, with null in every place that could take one.

#undef NDEBUG
#include <assert.h>
#include <redkit.h>
#include <string.h>

#define STR(text) ((redkit_str){text, sizeof(text) - 1})

static void a_thread_that_frees_its_lane_has_left_its_handler(void) {
  const redkit_options defaults = {0};
  const redkit_outgoing hello = {STR("hello"), REDKIT_KIND_TEXT, defaults};
  redkit_client *client;
  redkit_queue *queue;
  redkit_worker *worker;
  assert(redkit_client_new((redkit_str){0}, defaults, &client) == REDKIT_OK);
  assert(redkit_queue_new(client, STR("lanes"), defaults, &queue) == REDKIT_OK);
  assert(redkit_queue_send(queue, &hello, 1, NULL, NULL) == REDKIT_OK);
  assert(redkit_worker_new(queue, defaults, false, &worker) == REDKIT_OK);
  redkit_lane *lane = redkit_worker_lane(worker);
  assert(redkit_lane_next(lane) == 1);
  redkit_lane_free(lane);
  // In a handler, this would return before the client has closed.
  assert(redkit_client_close(client, NULL) == REDKIT_OK);
  assert(redkit_queue_send(queue, &hello, 1, NULL, NULL) == REDKIT_CLOSED);
  redkit_worker_free(worker);
  redkit_queue_free(queue);
  redkit_client_free(client);
}

int main(void) {
  a_thread_that_frees_its_lane_has_left_its_handler();

  const redkit_options defaults = {0};
  const redkit_option lease = {.name = "lease", .number = 5000}, nameless = {0};
  redkit_client *client;
  redkit_lock *lock;
  redkit_guard *guard;
  redkit_queue *queue;
  redkit_message *message;
  redkit_id id;

  assert(redkit_client_new((redkit_str){0}, defaults, &client) == REDKIT_OK);
  assert(redkit_lock_new(client, STR("x"), (redkit_options){&lease, 1}, &lock) == REDKIT_OK);
  assert(redkit_queue_new(client, STR("q"), defaults, &queue) == REDKIT_OK);

  assert(redkit_lock_new(client, STR("x"), (redkit_options){&nameless, 1}, &lock) == REDKIT_INVALID_ARGUMENT);
  assert(redkit_lock_new(client, STR("x"), (redkit_options){NULL, 1}, &lock) == REDKIT_INVALID_ARGUMENT);
  assert(redkit_lock_new(client, (redkit_str){NULL, 1}, defaults, &lock) == REDKIT_INVALID_ARGUMENT);
  assert(redkit_lock_acquire(NULL, NULL, NULL, &guard) == REDKIT_INVALID_ARGUMENT);
  assert(redkit_lock_acquire(lock, NULL, NULL, NULL) == REDKIT_INVALID_ARGUMENT);
  assert(strcmp(redkit_last_error().message, "out must not be null") == 0);
  assert(!redkit_guard_held(NULL) && !redkit_worker_lane(NULL) && redkit_lane_next(NULL) == 0);
  redkit_guard_free(NULL);
  redkit_client_free(client);

  assert(redkit_lock_acquire(lock, &(double){0}, NULL, &guard) == REDKIT_OK && redkit_guard_held(guard));
  const redkit_outgoing hello = {STR("hello"), REDKIT_KIND_TEXT, defaults};
  assert(redkit_queue_send(queue, &hello, 1, NULL, &id) == REDKIT_OK);
  assert(redkit_queue_receive(queue, NULL, NULL, &message) == REDKIT_OK);
  assert(strcmp(redkit_message_id(message).text, id.text) == 0);
  assert(redkit_message_settle(message, 99, NULL, STR("")) == REDKIT_INVALID_ARGUMENT);
  assert(redkit_message_settle(message, REDKIT_ACK, NULL, STR("")) == REDKIT_OK);

  redkit_lock_free(lock);
  redkit_queue_free(queue);
  redkit_guard_free(guard);
  redkit_message_free(message);
  return 0;
}
