# The engine on a GPU. Its real shaders run on lavapipe, Mesa's software device.

SUITES += gpu
LAVAPIPE := libvulkan1 mesa-vulkan-drivers
gpu.debian := gcc libc6-dev $(LAVAPIPE)
docs.debian += $(LAVAPIPE)
python.debian += $(LAVAPIPE)

GPU_KIT := $(TARGET)/mercer-gpu-kit

.PHONY: gpu-kit test-gpu

# A folder that measures a GPU, on a machine that has neither Rust nor a network.
gpu-kit: $(BUILT_IN_FULL)
	rm -rf $(GPU_KIT)
	mkdir -p $(GPU_KIT)
	cp $(PROGRAM) benches/gpu/run.py LICENSE-* $(GPU_KIT)
	test "$$(du -sm $(GPU_KIT) | cut -f1)" -lt 60 -o $(PROFILE) = dev

# Mesa's layer for choosing among GPUs looks for a display, and complains if there is none.
test-gpu: export NODEVICE_SELECT = 1
test-gpu test-python: export VK_ICD_FILENAMES = /usr/share/vulkan/icd.d/lvp_icd.$(ARCH).json
test-gpu: gpu-kit
	$(APART) $(CARGO) test --locked --features gpu --test gpu
	python3 $(GPU_KIT)/run.py --rows 600 --out $(TARGET)/gpu-report.json
