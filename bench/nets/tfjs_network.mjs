// Our weights as TensorFlow.js operations, as its converter would leave them: batch norm folded into each kernel,
// and the bias and activation fused with each convolution or product.
/* global tf */

const VARIANCE_FLOOR = 1e-5;

function folded({ kernel, bias, gamma, beta, mean, variance }) {
  if (!gamma) return [kernel, bias];
  const gain = tf.div(gamma, tf.sqrt(tf.add(variance, VARIANCE_FLOOR)));
  return [tf.mul(kernel, gain), tf.add(tf.mul(tf.sub(bias, mean), gain), beta)];
}

/** From the input's share of the gates, [1, steps, 1, gates x units], to the last hidden state. */
function recur(kind, gates, recurrent) {
  let hidden = tf.zeros([1, recurrent.shape[0]]);
  let state = hidden;
  for (const step of tf.unstack(tf.squeeze(gates, [0, 2]))) {
    const sums = tf.add(tf.matMul(hidden, recurrent), step);
    if (kind === "elman") {
      hidden = tf.tanh(sums);
      continue;
    }
    const [input, forget, candidate, output] = tf.split(sums, 4, 1);
    state = tf.add(tf.mul(tf.sigmoid(forget), state), tf.mul(tf.sigmoid(input), tf.tanh(candidate)));
    hidden = tf.mul(tf.sigmoid(output), tf.tanh(state));
  }
  return hidden;
}

/** Gives a function from one frame's values to its logits. `arrays` maps each name to its shape and values. */
export function network(hiddenLayers, arrays) {
  const layers = [...hiddenLayers, { kind: "dense" }].map((spec, index) => {
    const prefix = index < hiddenLayers.length ? `layer${index + 1}.` : "output.";
    const named = Object.entries(arrays).filter(([name]) => name.startsWith(prefix));
    const own = Object.fromEntries(
      named.map(([name, { shape, values }]) => [name.slice(prefix.length), tf.tensor(values, shape)]),
    );
    const [kernel, bias] = folded(own);
    const filter = spec.kind === "dense" ? tf.squeeze(kernel, [0, 1]) : kernel;
    return { ...spec, filter, bias, recurrent: own.recurrent };
  });
  const [, rows, columns] = arrays.inputs.shape;
  const shape = layers[0].kind === "image" ? [1, rows, columns, 1] : [1, rows, 1, columns];
  // The wasm backend's pool is faster than its mean, which first transposes the map.
  const average = (map) => tf.reshape(tf.avgPool(map, map.shape.slice(1, 3), 1, "valid"), [1, -1]);

  const forward = (frame) => {
    let map = tf.tensor(frame, shape);
    const averages = [];
    for (const { kind, filter, bias, activation, ...layer } of layers) {
      if (kind === "dense") {
        const a = tf.concat([tf.reshape(map, [1, -1]), ...averages.splice(0)], 1);
        map = tf.fused.matMul({ a, b: filter, bias, activation });
      } else {
        map = tf.fused.conv2d({ x: map, filter, strides: 1, pad: "same", bias, activation });
      }
      if (layer.recurrent) map = recur(kind, map, layer.recurrent);
      if (layer.globalAverage) averages.push(average(map));
      if (layer.maxPool) map = tf.maxPool(map, layer.maxPool, layer.maxPool, "same");
      if (layer.averagePool) map = tf.avgPool(map, layer.averagePool, layer.averagePool, "same");
      if (layer.wholeAverage) map = average(map);
    }
    return map.dataSync();
  };
  return (frame) => tf.tidy(() => forward(frame));
}
