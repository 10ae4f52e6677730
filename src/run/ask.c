/* Puts a question to whoever may answer it. */
#include "run/ask.h"

#include "record/event.h"

void run_ask(struct run *run, const struct ask_question *question, ask_callback *callback,
             void *context)
{
    const struct ask_answer answer = { .why = "nobody could be asked" };
    run_record(run, &(struct record_event){ .kind = RECORD_ASK,
                                            .decision = RECORD_NOTE,
                                            .target = question->subject,
                                            .rule = question->rule,
                                            .detail = answer.why });
    callback(context, &answer);
}
