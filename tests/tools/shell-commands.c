/* Prints, as JSON, what the shell parser finds in standard input. An unknown word is null. */
#include "base/fs.h"
#include "base/jsonc.h"
#include "steer/shell/shell.h"

int main(void)
{
    cleanup_buf struct buf text = BUF_INIT(SHELL_MAX_TEXT);
    if (fs_read_fd(STDIN_FILENO, &text) < 0)
        return 2;
    cleanup_script struct shell_script script = { 0 };
    shell_parse(&script, buf_text(&text), NULL);
    json_t *commands = json_array();
    for (size_t i = 0; i < script.count; i++) {
        struct words words = { script.commands[i].words, script.commands[i].count };
        json_t *command = json_array();
        for (size_t j = 0; j < words.count; j++)
            json_array_append_new(command, words_text(words, j) ? json_string(words.at[j].text)
                                                                : json_null());
        json_array_append_new(commands, command);
    }
    cleanup_json json_t *result =
        json_pack("{s:o, s:s?}", "commands", commands, "doubt", script.doubt);
    return json_dumpfd(result, STDOUT_FILENO, 0) < 0;
}
