/* Files on their way to a Pod, and changes on their way back. */
#include "pod/parcel.h"

#include "base/fs.h"
#include "base/text.h"

#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>

#define LIST "find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -exec cksum {} \\; | sort"

static char scratch[64], here[80], there[80];
static struct parcel_entry before;
static struct map skipped;
static struct parcel received;
static struct error err;

static int shell(const char *text)
{
    return system(text);
}

static int set_up(void **state)
{
    (void)state;
    text_copy(scratch, sizeof scratch, "/tmp/parcel.XXXXXX");
    if (!mkdtemp(scratch) || chdir(scratch) < 0)
        return -1;
    snprintf(here, sizeof here, "%s/here", scratch);
    snprintf(there, sizeof there, "%s/there", scratch);
    return shell("mkdir -p here/a/b here/ro there outside; cd here; echo 1 >a/b/f; echo 2 >same;"
                 "echo 3 >ro/f; chmod 555 ro; ln -s ../outside link; head -c 300000 /dev/urandom"
                 ">big; touch -d 2001-01-01 same; printf x >'new\nline'; chmod 755 big");
}

static int tear_down(void **state)
{
    (void)state;
    parcel_entry_free(&before);
    map_free(&skipped);
    return fs_remove_tree(AT_FDCWD, scratch);
}

static struct line new_line(void)
{
    int fd = memfd_create("line", 0);
    return line_of(fd, fd, -1);
}

/* Takes the line, and unpacks what was sent on it. */
static int unpack(struct line *line, const char *root, struct parcel_entry *after, uint64_t bytes)
{
    lseek(line->in_fd, 0, SEEK_SET);
    received = parcel_of(line, &skipped);
    received.bytes_left = bytes;
    int result = parcel_unpack(&received, root, after, &err);
    close(line->in_fd);
    line_free(line);
    return result;
}

static void carry(bool back)
{
    struct line line = new_line();
    struct parcel sent = parcel_of(&line, back ? NULL : &skipped);
    assert_int_equal(parcel_pack(&sent, back ? there : here, back ? &before : NULL, &err), 0);
    if (unpack(&line, back ? here : there, back ? NULL : &before, UINT64_MAX) != 0)
        fail_msg("%s", err.message);
}

static void assert_alike(void)
{
    assert_int_equal(shell("(cd here; " LIST ") >1; (cd there; " LIST ") >2; diff 1 2"), 0);
}

static void put(struct line *line, enum pod_frame type, const char *name)
{
    cleanup_buf struct buf body = BUF_INIT(POD_MAX_BODY);
    if (name)
        buf_put_string(&body, name);
    buf_put_u16(&body, type == POD_ENTER ? 0755 : 0644);
    buf_put_u64(&body, 0);
    buf_put_u32(&body, 0);
    assert_int_equal(line_send(line, type, &body, &err), 0);
}

TEST(a_tree_arrives_whole_and_nothing_unchanged_comes_back)
{
    carry(false);
    assert_alike();
    assert_int_equal(shell("test -z \"$(find there/same -newermt 2002-01-01)\""), 0);
    carry(true);
    assert_int_equal(received.entries_left, PARCEL_MAX_ENTRIES);
}

TEST(every_kind_of_change_comes_back)
{
    carry(false);
    assert_int_equal(shell("cd there; rm -r a link big; echo file >a; mkdir -p big/x; ln -s a link;"
                           "echo 9 >same; touch -d 2001-01-01 same; echo 4 >ro/f; : >empty"),
                     0);
    carry(true);
    assert_alike();
}

TEST(what_its_owner_has_locked_comes_back_locked)
{
    carry(false);
    assert_int_equal(shell("cd there; mkdir d; echo 5 >d/f; chmod 0 d/f d; mkfifo pipe"), 0);
    carry(true);
    assert_int_equal(shell("cd here; test ! -e pipe -a $(stat -c %a d) = 0 && chmod 700 d && "
                           "test $(stat -c %a%s d/f) = 02"),
                     0);
}

TEST(a_skipped_file_neither_leaves_nor_changes)
{
    cleanup_free char *path = xasprintf("%s/a/b/f", here);
    map_put(&skipped, path, NULL);
    carry(false);
    assert_int_equal(shell("test -d there/a/b -a ! -e there/a/b/f && echo 7 >there/a/b/f"), 0);
    carry(true);
    assert_int_equal(received.left_out, 1);
    assert_int_equal(received.unsent, 0);
    assert_int_equal(shell("rm -r there/a"), 0);
    carry(true);
    assert_int_equal(shell("grep -qx 1 here/a/b/f"), 0);
}

TEST(a_path_that_is_too_deep_is_left_out_and_named)
{
    carry(false);
    assert_int_equal(shell("mkdir -p there/$(seq -s / 140); echo 8 >there/kept"), 0);
    carry(true);
    assert_non_null(strstr(received.first_left_out, "/there/1/2/3/"));
    assert_int_equal(received.unsent, 1);
    assert_int_equal(shell("test -e here/kept -a -d here/$(seq -s / 128)"), 0);
}

TEST(no_name_leads_out_of_the_root)
{
    static const char *const names[] = { "..", ".", "", "../outside/f", "/f", "link/f" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct line line = new_line();
        put(&line, POD_ENTER, names[i]);
        assert_int_equal(unpack(&line, here, NULL, UINT64_MAX), -1);
        assert_string_equal(err.message, "malformed frame");
    }
}

TEST(no_symlink_is_followed_and_the_rest_still_arrives)
{
    static const char *const folders[] = { "link", "a" };
    struct line line = new_line();
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        put(&line, POD_ENTER, folders[i]);
        put(&line, POD_FILE, "planted");
        put(&line, POD_END, NULL);
        put(&line, POD_LEAVE, NULL);
    }
    put(&line, POD_LEAVE, NULL);
    assert_int_equal(unpack(&line, here, NULL, UINT64_MAX), 1);
    assert_non_null(strstr(err.message, "/here/link'"));
    assert_int_equal(shell("test -e here/a/planted -a ! -e outside/planted"), 0);
}

TEST(a_file_that_breaks_off_or_passes_the_limit_leaves_the_old_one)
{
    for (uint64_t limit = 1; limit <= 1000; limit *= 1000) {
        struct line line = new_line();
        put(&line, POD_FILE, "same");
        put(&line, POD_DATA, "part");
        assert_int_equal(unpack(&line, here, NULL, limit), -1);
        assert_non_null(strstr(err.message, limit == 1 ? "more than" : "has ended"));
        assert_int_equal(shell("grep -qx 2 here/same && ! ls -A here | grep riegel"), 0);
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_tree_arrives_whole_and_nothing_unchanged_comes_back),
        CASE(every_kind_of_change_comes_back),
        CASE(what_its_owner_has_locked_comes_back_locked),
        CASE(a_skipped_file_neither_leaves_nor_changes),
        CASE(a_path_that_is_too_deep_is_left_out_and_named),
        CASE(no_name_leads_out_of_the_root),
        CASE(no_symlink_is_followed_and_the_rest_still_arrives),
        CASE(a_file_that_breaks_off_or_passes_the_limit_leaves_the_old_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
