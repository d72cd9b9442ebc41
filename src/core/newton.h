#ifndef RECTIFY_NEWTON_H
#define RECTIFY_NEWTON_H

#include "core/matrix.h"

/* The gradient of a convex loss. `evaluate` adds the score and the Hessian at theta to zero-filled
   outputs; `last_step` is the size of the step that led there, and infinite at the start. */
typedef struct {
  void (*evaluate)(const context *ctx, void *data, matrix theta, double last_step, matrix score,
                   matrix hessian);
  void *data;
  matrix metric;    /* mean x x', which measures a step by how far it moves the linear predictor */
  double tolerance; /* a step this small is the last one; it is taken, but not evaluated */
  bool is_linear;   /* steps are exact, however long */
} equation;

/* Moves theta (covariates by outputs) to the root. On failure, `direction` holds the last step,
   which points the way that the loss keeps falling; it may be empty. */
bool find_root(const context *ctx, const equation *problem, matrix theta, matrix direction);

#endif
