# What the static library needs beside it, on each system. The Makefile and R's Makevars include this file,
# and CMakeLists.txt reads its lines.

static_flags.linux = -lutil -lrt -lpthread -lm -ldl
static_flags.macos = -liconv -lm
static_flags.windows = -ladvapi32 -lbcrypt -ldbghelp -lntdll -luserenv -lws2_32

# What the feature `gpu` adds to those. The other systems' drivers are loaded only when they are needed.
gpu_flags.macos = -lobjc -Wl,-framework,CoreFoundation -Wl,-framework,CoreGraphics -Wl,-framework,Foundation -Wl,-framework,Metal -Wl,-framework,QuartzCore
