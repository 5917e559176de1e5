/* The channel, with senders that die or run wild. */
#include "backends/common/record/channel.h"
#include "tests/support/support.h"

#include <sys/wait.h>
#include <unistd.h>

static record_channel *channel;
static record_message_room sent;
static record_message_room received;

static void open_channel(void)
{
    char path[64];
    ck_assert_ptr_nonnull(record_channel_create(path, sizeof path));
    channel = record_channel_open(path);
    ck_assert_ptr_nonnull(channel);
    record_pack(&(record_command){.backend = "npu", .name = "conv", .label = "a/b", .bytes = 7},
                &(record_timing){.queue = 3}, &sent);
}

static size_t receive_all(void)
{
    record_batch batch = record_batch_begin(channel);
    size_t count = 0;
    for (; record_batch_next(&batch, &received); count++)
        if (memcmp(&received, &sent, sent.message.size) != 0)
            ck_abort_msg("message %zu was changed", count);
    record_batch_end(&batch);
    return count;
}

START_TEST(a_full_ring_refuses_and_messages_wrap_around_whole)
{
    for (int round = 0; round < 2; round++) {
        size_t count = 0;
        while (record_channel_send(channel, getpid(), &sent.message))
            count++;
        ck_assert_uint_eq(count, RECORD_RING_BYTES / sent.message.size);
        ck_assert_uint_eq(receive_all(), count);
    }
    record_command command = record_unpack(&received);
    ck_assert_str_eq(command.backend, "npu");
    ck_assert_str_eq(command.device, "");
    ck_assert_str_eq(command.label, "a/b");
}
END_TEST

START_TEST(the_lock_is_taken_from_a_dead_sender_and_not_from_a_living_one)
{
    channel->sending_thread = getppid();
    ck_assert(!record_channel_send(channel, getpid(), &sent.message));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    siginfo_t ending;
    ck_assert_int_eq(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    channel->sending_thread = child; /* a zombie */
    ck_assert(record_channel_send(channel, getpid(), &sent.message));
    ck_assert_uint_eq(receive_all(), 1);
}
END_TEST

START_TEST(a_damaged_message_is_skipped_and_later_ones_arrive)
{
    ck_assert(record_channel_send(channel, getpid(), &sent.message));
    memset(channel->ring, 0xff, sizeof sent.message.size);
    ck_assert_uint_eq(receive_all(), 0);
    ck_assert(record_channel_send(channel, getpid(), &sent.message));
    ck_assert_uint_eq(receive_all(), 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("record-channel", &tests);
    tcase_add_checked_fixture(tests, open_channel, NULL);
    tcase_add_test(tests, a_full_ring_refuses_and_messages_wrap_around_whole);
    tcase_add_test(tests, the_lock_is_taken_from_a_dead_sender_and_not_from_a_living_one);
    tcase_add_test(tests, a_damaged_message_is_skipped_and_later_ones_arrive);
    return suite;
}
