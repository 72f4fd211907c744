/* What a camera's registers hold when it is switched on. */
#pragma once

#include "emulator/node_map.h"
#include "emulator/options.h"

enum {
    REG_STREAM_DELAY = 0xd08,
    REG_STREAM_SOURCE_PORT = 0xd1c,
    BOOTSTRAP_BYTES = 0xa000,
    XML_ADDRESS = 0x70000000,
};

void factory_set_bootstrap(RegisterMap *registers, const NodeMap *nodes,
                           const CameraOptions *options, Ipv4 netmask, size_t xml_bytes);
void factory_set_features(NodeMap *nodes, const CameraOptions *options);
