// The native side of Net.java, for a C library that was compiled to a folder named net.
#include <jni.h>

#include "net.h"

// It lies in a buffer that Java owns. The state has a byte to spare, as C has no empty arrays.
typedef struct {
  xdsl_model model;
  _Alignas(8) char state[NET_STATE_BYTES + 1];
  _Alignas(8) char workspace[NET_WORKSPACE_BYTES(1)];
  float output[];
} Memory;

static size_t most_output_bytes(void) { return (size_t)net_library()->methods[0].outputs[0].most_bytes; }

static void *refuse(JNIEnv *env, const char *reason) {
  (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalArgumentException"), reason);
  return NULL;
}

JNIEXPORT jint JNICALL Java_org_example_net_Net_memoryBytes(JNIEnv *env, jclass class) {
  return (jint)(sizeof(Memory) + most_output_bytes());
}

JNIEXPORT void JNICALL Java_org_example_net_Net_init(JNIEnv *env, jclass class, jobject buffer, jobject weights) {
  Memory *memory = (*env)->GetDirectBufferAddress(env, buffer);
  memory->model = (xdsl_model){
      .weights = (*env)->GetDirectBufferAddress(env, weights),
      .weights_bytes = (size_t)(*env)->GetDirectBufferCapacity(env, weights),
      .state = memory->state,
      .state_bytes = sizeof memory->state,
      .workspace = memory->workspace,
      .workspace_bytes = sizeof memory->workspace,
  };
  const xdsl_method *method = net_library()->methods;
  if (method->input_count != 1 || method->output_count != 1 || method->outputs->type != XDSL_TYPE_FLOAT32) {
    refuse(env, "this wrapper is for one float input and one float output");
  } else if (net_init(&memory->model) != XDSL_OK) {
    refuse(env, memory->model.error);
  }
}

JNIEXPORT jfloatArray JNICALL Java_org_example_net_Net_forward(JNIEnv *env, jobject net, jobject buffer,
                                                               jfloatArray floats, jlongArray sizes) {
  if (!floats || !sizes) return refuse(env, "the input or its sizes are null");
  xdsl_tensor input = {.type = XDSL_TYPE_FLOAT32, .rank = (*env)->GetArrayLength(env, sizes)};
  if (input.rank > XDSL_MAX_RANK) return refuse(env, "the input has too many axes");
  (*env)->GetLongArrayRegion(env, sizes, 0, input.rank, (jlong *)input.sizes);
  input.bytes = sizeof(float) * (size_t)(*env)->GetArrayLength(env, floats);
  input.data = (*env)->GetFloatArrayElements(env, floats, NULL);
  if (!input.data) return NULL;  // Java throws OutOfMemoryError

  Memory *memory = (*env)->GetDirectBufferAddress(env, buffer);
  xdsl_tensor output = {.data = memory->output, .bytes = most_output_bytes()};
  const xdsl_status status = net_library()->methods[0].call(&memory->model, &input, &output);
  (*env)->ReleaseFloatArrayElements(env, floats, input.data, JNI_ABORT);
  if (status != XDSL_OK) return refuse(env, memory->model.error);

  jsize count = 1;
  for (int axis = 0; axis < output.rank; ++axis) count *= (jsize)output.sizes[axis];
  jfloatArray result = (*env)->NewFloatArray(env, count);
  if (result) (*env)->SetFloatArrayRegion(env, result, 0, count, memory->output);
  return result;
}
