#!/bin/sh
# Learns a penguin's mass from its flipper by gradient descent: train.sh RATE DECAY [MOMENTUM]
set -eu
start="${GRAVEN_WARM_START:+$(cat "$GRAVEN_WARM_START/weights")}"

awk -F, -v rate="$1" -v decay="$2" -v momentum="${3:-0}" -v start="$start" -v model="$GRAVEN_OUTPUT/weights" '
  $5 + 0 > 0 { n[part]++; x[part, n[part]] = ($5 - 200) / 14; y[part, n[part]] = $6 / 1000 }
  END {
    split(start, w, " ")
    for (step = 1; step <= 8; step++) {
      g1 = decay * w[1]; g2 = 0
      for (i = 1; i <= n["train"]; i++) {
        miss = (w[1] * x["train", i] + w[2] - y["train", i]) / n["train"]
        g1 += miss * x["train", i]; g2 += miss
      }
      w[1] -= rate * (v1 = momentum * v1 + g1); w[2] -= rate * (v2 = momentum * v2 + g2)
      loss = 0
      for (i = 1; i <= n["check"]; i++) loss += (w[1] * x["check", i] + w[2] - y["check", i]) ^ 2 / n["check"]
      print "graven: step=" step " val_loss=" loss
    }
    print w[1], w[2] > model
  }' part=train "$GRAVEN_DATA"/*.csv part=check "$GRAVEN_VALIDATION"/*.csv
