/* One packet, through every control parser. What decodes must encode to the same again. */
#include "fuzz.h"
#include "gige/action.h"
#include "gige/gvsp.h"

static void try_action(const uint8_t *data, size_t bytes)
{
    ActionCommand command = {0};
    if (action_decode(data, bytes, &command)) {
        uint8_t packet[ACTION_MAX_BYTES];
        size_t length = action_encode(&command, packet);
        g_assert_cmpuint(length, <=, bytes);
        /* From the request ID on; flags that we do not know and spare length are dropped. */
        g_assert_cmpmem(packet + 6, length - 6, data + 6, length - 6);
        GvcpRequest request = {0};
        g_assert_true(gvcp_request_decode(packet, length, &request));
    }
}

static void try_ack(const uint8_t *data, size_t bytes)
{
    ActionAck ack = {0};
    if (action_ack_decode(data, bytes, &ack)) {
        uint8_t packet[ACTION_ACK_BYTES];
        action_ack_encode(ack, packet);
        g_assert_cmpmem(packet, 4, data, 4);
        g_assert_cmpmem(packet + 6, 2, data + 6, 2);
    }
}

static void try_request(const uint8_t *data, size_t bytes)
{
    GvcpRequest request = {0};
    if (!gvcp_request_decode(data, bytes, &request)) {
        return;
    }
    g_assert_cmpuint(request.body_bytes, <=, GVCP_MAX_BODY_BYTES);
    g_assert_true(request.body + request.body_bytes <= data + bytes);
    uint8_t answer[GVCP_HEADER_BYTES];
    gvcp_answer_encode(&request, GVCP_SUCCESS, 0, answer);
    g_assert_cmpmem(answer + 6, 2, data + 6, 2);

    GvcpResend resend = {0};
    if (gvcp_resend_decode(&request, &resend)) {
        uint8_t packet[GVSP_MAX_RESEND_BYTES];
        GvcpResend again = {0};
        size_t length = gvsp_resend_encode(resend, true, request.request_id, packet);
        g_assert_true(gvcp_request_decode(packet, length, &request));
        g_assert_true(gvcp_resend_decode(&request, &again));
        g_assert_cmpmem(&again, sizeof again, &resend, sizeof resend);
    }
}

FUZZ_SET_UP()
{
    uint8_t packet[ACTION_MAX_BYTES + GVSP_MAX_RESEND_BYTES];
    for (int form = 0; form < 2; form++) {
        fuzz_add_seed(packet, action_encode(&(ActionCommand){1, true, form, 1, 2, 3, 4}, packet));
        fuzz_add_seed(packet, gvsp_resend_encode((GvcpResend){1, 2, 3}, form, 4, packet));
    }
    action_ack_encode((ActionAck){1, GVCP_ACTION_LATE}, packet);
    fuzz_add_seed(packet, ACTION_ACK_BYTES);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    try_action(data, bytes);
    try_ack(data, bytes);
    try_request(data, bytes);
    return 0;
}
