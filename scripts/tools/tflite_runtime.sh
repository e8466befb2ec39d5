# An environment whose only TFLite runtime is tflite-runtime, which needs numpy < 2 and has no wheel past Python 3.11.
make_tflite_runtime_environment() {
  local root=$SDK_GEN_TEST_TOOLS/tflite-runtime
  ! cmp --silent pyproject.toml "$root/pyproject.toml" || return 0
  python3.11 -m venv --clear "$root"
  "$root/bin/pip" install --quiet '.[tflite-runtime]'
  # The tests take sdk-gen from the checkout.
  "$root/bin/pip" uninstall --quiet --yes ai-edge-litert sdk-gen
  cp pyproject.toml "$root"
}

if command -v python3.11 > /dev/null; then make_tflite_runtime_environment; fi
