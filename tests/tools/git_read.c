/* Prints a file as riegel reads it, in the form that git uses with -z: git_read config FILE,
 * or git_read index GIT_FOLDER */
#include "base/fs.h"
#include "base/text.h"
#include "git/layout.h"

#include <stdio.h>

static bool print_entry(void *context, const struct git_index_entry *entry)
{
    (void)context;
    return printf("%s%c", entry->path, 0) > 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && streq(argv[1], "index")) {
        git_layout_read_index(argv[2], print_entry, NULL);
        return 0;
    }
    cleanup_buf struct buf text = BUF_INIT(1 << 20);
    cleanup_git_config struct git_config config = { 0 };
    if (argc != 3 || fs_read_trusted(argv[2], &text) < 0 ||
        !git_config_parse(buf_cursor(&text), &config))
        return 1;
    for (size_t i = 0; i < config.count; i++) {
        const char *value = config.items[i].value;
        printf("%s%s%s%c", config.items[i].key, value ? "\n" : "", value ? value : "", 0);
    }
    return 0;
}
