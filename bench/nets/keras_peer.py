"""Keras on TensorFlow, on our weights: as a graph, and compiled by XLA. Neither pays for `fit` or `predict`."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf
from cases import TABLES, Case, Ways
from keras import layers

MODES = {"graph": False, "XLA": True}


def weighted(layer: Any, features: Any, *weights: Any) -> Any:
    outputs = layer(features)
    layer.set_weights([weight.reshape(slot.shape) for weight, slot in zip(weights, layer.weights, strict=True)])
    return outputs


def build(case: Case) -> Any:
    specs = [*TABLES["layers"][case.network], {"kind": "dense"}]
    inputs = keras.Input(case.inputs.shape[1:])
    features = layers.Reshape((*case.inputs.shape[1:], 1))(inputs) if specs[0]["kind"] == "image" else inputs
    averages: list[Any] = []
    for number, spec in enumerate(specs, 1):
        prefix = "output." if number == len(specs) else f"layer{number}."
        own = {name.removeprefix(prefix): weight for name, weight in case.weights.items() if name.startswith(prefix)}
        *window, _, units = own["kernel"].shape
        if spec["kind"] == "dense":
            features, averages = keras.ops.concatenate([layers.Flatten()(features), *averages], 1), []
            layer = layers.Dense(units)
        elif "recurrent" in own:
            cell = layers.LSTM if spec["kind"] == "lstm" else layers.SimpleRNN
            layer = cell(len(own["recurrent"]), unroll=True)
        elif spec["kind"] == "sequence":
            layer = layers.Conv1D(units, window[0], padding="same")
        else:
            layer = layers.Conv2D(units, window, padding="same")
        features = weighted(layer, features, *(own[name] for name in ("kernel", "recurrent", "bias") if name in own))
        if "gamma" in own:
            norm = layers.BatchNormalization(epsilon=1e-5)
            features = weighted(norm, features, own["gamma"], own["beta"], own["mean"], own["variance"])
        features = layers.Activation(spec.get("activation", "linear"))(features)
        if "globalAverage" in spec:
            averages.append(layers.GlobalAveragePooling2D()(features))
        if "maxPool" in spec:
            pool = spec["maxPool"][: len(features.shape) - 2]
            features = keras.ops.max_pool(features, pool, padding="same")
        if "averagePool" in spec:
            features = layers.AveragePooling2D(spec["averagePool"], padding="same")(features)
        if "wholeAverage" in spec:
            features = layers.GlobalAveragePooling2D()(features)
    model = keras.Model(inputs, features)
    case.require_same("Keras", model(case.inputs[:2]))
    return model


def use_threads(threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def training(case: Case) -> Ways:
    model, optimizer = build(case), keras.optimizers.Adam()
    optimizer.build(model.trainable_weights)

    def step(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(inputs, training=True)))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    batch = tf.constant(case.inputs), tf.constant(case.labels)
    for name, compiles in MODES.items():
        yield name, partial(tf.function(step, jit_compile=compiles).get_concrete_function(*batch), *batch)


def frame(case: Case) -> Ways:
    model, first = build(case), tf.constant(case.inputs[:1])
    for name, compiles in MODES.items():
        judge = partial(tf.function(model, jit_compile=compiles).get_concrete_function(first), first)
        case.require_same("Keras", judge())
        yield name, judge
