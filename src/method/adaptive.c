/* The default: learn the best stand-in for the outcome, then weigh it as far as it helps. */

#include <math.h>

#include "inference/units.h"
#include "method/projection.h"
#include "method/tuning.h"
#include "recalibrate/blend.h"

fit_status solve_adaptive(problem *p, const method *self, solution *out) {
  if (!predicts_covariates(p)) {
    recalibrate(p, p->pilot);
    return solve_root(p, self, out);
  }
  /* A predicted covariate turns the scores as well as scaling them, so it takes a matrix to line
     them up. Any coefficients give a valid contrast; the predictions' own fit gives the best. */
  matrix reference;
  if (p->input->stands_in) {
    regression on_proxy = p->proxy;
    on_proxy.y = p->truth.y;
    recalibrate(p, fit_labeled(p, &on_proxy, p->pilot, &reference) ? reference : p->pilot);
  }
  if (!isnan(fixed_lambda(p, self)) || p->input->options.coordinate >= 0)
    return solve_root(p, self, out);
  if (!fit_labeled(p, &p->proxy, p->pilot, &reference)) reference = p->pilot;
  const contrast c = measure_contrast(p, reference, 0);
  if (c.unlabeled.count < 2) return FIT_NO_UNLABELED;
  *out = project_on_contrast(p, &c, 1);
  return FIT_OK;
}
