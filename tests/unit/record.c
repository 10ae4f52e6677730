/* Events, and the record that they are written to. */
#include "record/record.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "record/events.h"
#include "record/store.h"
#include "unit.h"

#include <time.h>

static struct places places;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/record.XXXXXX";
    places = (struct places){ .workspace = "/home/user/a\\x41\xff\n" };
    places.state_dir = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    return places.state_dir ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    cleanup_free char *folder = places.state_dir;
    return fs_remove_tree(AT_FDCWD, folder);
}

static struct record *start(void)
{
    struct record *record = record_create(&(struct record_start){ .places = &places }, &err);
    assert_non_null(record);
    return record;
}

/* Closes the record, and returns its number of lines. */
static uint64_t close_and_check(struct record *record, struct record_totals *totals)
{
    cleanup_record_info struct record_info info = { 0 };
    struct events_verdict verdict;
    assert_int_equal(record_close(record, 3, &err), 0);
    assert_int_equal(record_find(&places, NULL, &info, &err), 0);
    assert_false(info.alive);
    assert_int_equal(info.exit_status, 3);
    assert_int_equal(events_check(&info, &verdict, &err), 0);
    assert_string_equal(verdict.fault, "");
    assert_int_equal(events_total(&info, totals, &err), 0);
    return verdict.lines;
}

TEST(an_event_survives_a_channel_and_long_texts_are_cut)
{
    cleanup_free char *target = xasprintf("%*s", 2 * RECORD_TEXT_MAX, "");
    struct record_event event = { RECORD_NET, RECORD_DENY, target, "rule", .bytes_sent = 7 };
    cleanup_buf struct buf packed = BUF_INIT(RECORD_EVENT_MAX);
    struct record_event_copy copy;
    record_event_pack(&event, &packed);
    for (size_t length = 0; length <= packed.length; length++) {
        struct cursor in = cursor_of(packed.data, length);
        assert_int_equal(record_event_unpack(&copy, &in), length == packed.length);
    }
    assert_int_equal(strlen(copy.event.target), RECORD_TEXT_MAX);
    assert_string_equal(copy.event.rule, "rule");
    assert_int_equal(copy.event.bytes_sent, 7);
}

TEST(a_record_is_alive_until_closed_and_keeps_any_path)
{
    cleanup_record_info struct record_info info = { 0 };
    cleanup(record_totals_free) struct record_totals totals = { 0 };
    struct record *record = start();
    assert_int_equal(record_find(&places, NULL, &info, &err), 0);
    assert_true(info.alive);
    assert_string_equal(info.workspace, places.workspace);
    assert_int_equal(close_and_check(record, &totals), 2);
}

TEST(repeats_are_counted_exactly_however_many_targets_there_are)
{
    cleanup(record_totals_free) struct record_totals totals = { 0 };
    struct record *record = start();
    for (int i = 0; i < 30000; i++) {
        cleanup_free char *target = xasprintf("%0200d", i / 10);
        struct record_event event = { RECORD_FILE, RECORD_DENY, target, .count = 2 };
        assert_int_equal(record_append(record, &event, &err), 0);
    }
    assert_int_equal(record_totals(record)->denials, 60000);
    assert_in_range(close_and_check(record, &totals), 6000, 6500);
    assert_int_equal(totals.denials, 60000);
}

TEST(no_target_can_pass_for_a_denial_or_a_line)
{
    cleanup(record_totals_free) struct record_totals totals = { 0 };
    struct record *record = start();
    struct record_event event = { RECORD_NET, RECORD_ALLOW, "\xff\",\"decision\":\"deny\",\n{",
                                  .count = UINT64_MAX };
    assert_int_equal(record_append(record, &event, &err), 0);
    assert_int_equal(close_and_check(record, &totals), 3);
    assert_int_equal(totals.denials, 0);
}

TEST(a_flood_of_allowed_events_fills_neither_the_disk_nor_the_room_for_denials)
{
    cleanup(record_totals_free) struct record_totals totals = { 0 };
    struct record *record = start();
    const int flood = RECORD_LOG_MAX_BYTES / RECORD_TEXT_MAX / 3;
    for (int i = 0; i < flood; i++) {
        cleanup_free char *text = xasprintf("%0*d", RECORD_TEXT_MAX, i);
        struct record_event event = { RECORD_NET, RECORD_ALLOW, text, text, text, .detail = text };
        assert_int_equal(record_append(record, &event, &err), 0);
    }
    struct record_event denial = { RECORD_NET, RECORD_DENY, .target = "late.test" };
    assert_int_equal(record_append(record, &denial, &err), 0);
    assert_in_range(close_and_check(record, &totals), flood / 2, flood * 3 / 4);
    assert_string_equal(totals.first_denials[0].target, "late.test");
}

TEST(times_are_written_as_gmtime_would)
{
    for (time_t seconds = 0; seconds < 5000000000; seconds += 9999991) {
        char expected[40];
        strftime(expected, sizeof expected, "%FT%T.007Z", gmtime(&seconds));
        assert_string_equal(store_time_text(seconds * 1000000 + 7000).text, expected);
    }
}

int main(void)
{
#define WITH_STATE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_survives_a_channel_and_long_texts_are_cut),
        WITH_STATE(a_record_is_alive_until_closed_and_keeps_any_path),
        WITH_STATE(repeats_are_counted_exactly_however_many_targets_there_are),
        WITH_STATE(no_target_can_pass_for_a_denial_or_a_line),
        WITH_STATE(a_flood_of_allowed_events_fills_neither_the_disk_nor_the_room_for_denials),
        cmocka_unit_test(times_are_written_as_gmtime_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
