/* What riegel takes from a container engine, and what it lets near one. */
#include "tier/engine.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "ffffffffffffffff0123456789abcdef0123456789abcdef0123456789abcdef"

static bool parse(struct engine_image *image, const char *text)
{
    return engine_parse_image(image, cursor_of(text, strlen(text)));
}

static void names_of_images_are_references(void **state)
{
    (void)state;
    static const char *const names[] = { "debian", "debian:12-slim", "localhost:5000/a_b/c.d:V1",
                                         ("example.org/app@sha256:" HEX), HEX };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_true(engine_is_reference(names[i]));
}

static void options_and_shell_text_are_no_references(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",     "-v",  "--privileged", "/root", "./dir", "a b",
        "a\nb", "a;b", "a=b",          "a,b",   "${x}",  "\xc3\xa9"
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_false(engine_is_reference(texts[i]));
    char longest[ENGINE_REFERENCE_MAX + 2] = "";
    memset(longest, 'a', ENGINE_REFERENCE_MAX);
    assert_true(engine_is_reference(longest));
    longest[ENGINE_REFERENCE_MAX] = 'a';
    assert_false(engine_is_reference(longest));
}

static void both_engines_spellings_give_one_digest(void **state)
{
    (void)state;
    cleanup(engine_image_free) struct engine_image podman = { 0 };
    cleanup(engine_image_free) struct engine_image docker = { 0 };
    assert_true(parse(&podman, "[{\"Id\":\"" HEX "\",\"RepoDigests\":[\"a@sha256:" OTHER "\"]}]"));
    assert_true(parse(&docker, "[{\"Id\":\"sha256:" HEX "\",\"RepoDigests\":[],\"Config\":null}]"));
    assert_string_equal(podman.id, "sha256:" HEX);
    assert_string_equal(docker.id, podman.id);
    assert_string_equal(podman.manifest, "sha256:" OTHER);
    assert_string_equal(docker.manifest, "");
}

static void an_answer_without_a_digest_is_refused(void **state)
{
    (void)state;
    static const char *const answers[] = { "", "[]", "[1]", "[{\"Id\":\"--privileged\"}]",
                                           ("[{\"Id\":\"" HEX "0\"}]") };
    for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
        cleanup(engine_image_free) struct engine_image image = { 0 };
        assert_false(parse(&image, answers[i]));
    }
}

static void malformed_variables_are_passed_over(void **state)
{
    (void)state;
    cleanup(engine_image_free) struct engine_image image = { 0 };
    assert_true(parse(&image, "[{\"Id\":\"" HEX "\",\"Config\":{\"Env\":[1,\"PATH\",\"A=b\"]}}]"));
    assert_int_equal(image.env.count, 1);
    assert_string_equal(image.env.items[0], "A=b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_of_images_are_references),
        cmocka_unit_test(options_and_shell_text_are_no_references),
        cmocka_unit_test(both_engines_spellings_give_one_digest),
        cmocka_unit_test(an_answer_without_a_digest_is_refused),
        cmocka_unit_test(malformed_variables_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
