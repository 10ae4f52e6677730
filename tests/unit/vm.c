/* The pure parts of the vm tier: which modules a guest needs, and how large it is. */
#include "unit.h"

#include "tier/vm_kernel.h"
#include "tier/vm_machine.h"

#include <string.h>

#define TEXT(text) cursor_of(text, strlen(text))
#define GIB (1ULL << 30)

static const char dependencies[] =
    "kernel/a/user.ko: kernel/fs/fuse.ko kernel/v/ring.ko.xz\n"
    "kernel/fs/notvirtiofs.ko:\n"
    "kernel/fs/virtiofs.ko.xz: kernel/fs/fuse.ko kernel/v/ring.ko.xz\n"
    "kernel/v/ring.ko.xz:\n"
    "kernel/v/console.ko: kernel/v/ring.ko.xz\n";

static bool add(const char *name, struct strv *files)
{
    return vm_kernel_add_module(TEXT(dependencies), TEXT("kernel/v/mmio.ko\n"), name, files);
}

TEST(modules_come_after_what_they_need_and_only_once)
{
    cleanup_strv struct strv files = { 0 };
    assert_true(add("virtiofs", &files) && add("console", &files) && add("ring", &files));
    cleanup_free char *all = strv_join(&files, " ");
    assert_string_equal(
        all, "kernel/v/ring.ko.xz kernel/fs/fuse.ko kernel/fs/virtiofs.ko.xz kernel/v/console.ko");
}

TEST(a_built_in_module_needs_no_file_and_a_missing_one_is_reported)
{
    cleanup_strv struct strv files = { 0 };
    assert_true(add("mmio", &files));
    assert_false(add("fuse", &files));
    assert_false(add("absent", &files));
    assert_int_equal(files.count, 0);
}

TEST(the_guest_follows_the_host_and_the_limits)
{
    static const struct {
        bool accelerated;
        struct vm_room room;
        uint32_t memory_mib, cpus;
    } cases[] = {
        { true, { 64 * GIB, 16, 0, 0, 0 }, 4096, 16 },
        { true, { 2 * GIB, 200, 0, 0, 0 }, 1024, 64 },
        { false, { 64 * GIB, 16, 0, 0, 0 }, 4096, 1 },
        { false, { 64 * GIB, 16, GIB, 2500, 0 }, 800, 3 },
        { true, { 64 * GIB, 2, 16 * GIB, 8000, 100 }, 16288, 2 },
        { true, { 8 * GIB, 2, UINT64_MAX, 100, 0 }, 8192, 1 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct vm_settings settings = { .accelerated = cases[i].accelerated };
        struct error err;
        assert_int_equal(vm_machine_size(&settings, &cases[i].room, &err), 0);
        assert_int_equal(settings.memory_mib, cases[i].memory_mib);
        assert_int_equal(settings.cpus, cases[i].cpus);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_come_after_what_they_need_and_only_once),
        cmocka_unit_test(a_built_in_module_needs_no_file_and_a_missing_one_is_reported),
        cmocka_unit_test(the_guest_follows_the_host_and_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
