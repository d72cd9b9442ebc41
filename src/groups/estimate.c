#include "groups/estimate.h"

#include <math.h>

#include "core/vectors.h"
#include "groups/direct.h"
#include "groups/limits.h"
#include "groups/quantiles.h"
#include "groups/shrink.h"
#include "groups/unlabeled.h"
#include "groups/weights.h"
#include "inference/units.h"
#include "method/tuning.h"
#include "recalibrate/blend.h"

fit_status prepare_groups(problem *p, const method *m, pass_request *out) {
  if (m->recalibrates) guard_predictions(p);
  const fit_status status = fit_classical(p);
  if (status != FIT_OK) return status;
  if (m->recalibrates) recalibrate(p, p->classical);
  const matrix weights = matrix_view(p->outcome_weights, labeled_count(p), 1);
  *out = (pass_request){.coordinates = p->coordinates,
                        .predictor = p->predictor,
                        .score_center = cross_product(p->ctx, p->proxy.y, weights)};
  return FIT_OK;
}

static group_records describe_records(const problem *p, const pass_request *request,
                                      const grouped_rows *rows) {
  const problem_input *input = p->input;
  group_records out =
      read_records(p->ctx, rows->sums.cells, request->score_center.values, p->truth.y, p->proxy.y);
  out.sampled_shares = rows->sampled_shares;
  out.design = (sampling_design){.strata = input->strata, .sizes = input->stratum_sizes};
  out.clusters = is_clustered(p) ? (clustering){out.count, input->clusters, rows->design_groups, 0}
                                 : (clustering){.rows = out.count, .units = out.count};
  if (input->strata > 0) {
    int *strata = new_ints(p->ctx, (size_t)out.count);
    for (int i = 0; i < out.count; i++)
      strata[i] =
          is_clustered(p) ? input->cluster_strata[rows->design_groups[i]] : rows->design_groups[i];
    out.strata = strata;
  }
  return out;
}

/* Returns the records that the term's influence is for. */
static group_records estimate_term(const problem *p, const group_records *records, group_rule rule,
                                   bool is_quantile, const group_term *term) {
  if (is_quantile) return estimate_quantiles(p->ctx, records, rule, &p->input->options, term);
  estimate_directly(p->ctx, records, rule, term);
  return *records;
}

static matrix mean_basis(const context *ctx, matrix sums, clustering groups,
                         const group_term *term) {
  const matrix means = sum_within_units(ctx, groups, transpose(ctx, sums));
  double *factors = new_doubles(ctx, (size_t)groups.units);
  for (int j = 0; j < groups.units; j++) factors[j] = 1 / estimates_of(term, j)->weight;
  scale_rows(factors, means, means);
  return means;
}

group_fit estimate_groups(const problem *p, const method *m, const pass_request *request,
                          const grouped_rows *rows) {
  const context *ctx = p->ctx;
  group_records records = describe_records(p, request, rows);
  const group_fit out = {ctx->allocate((size_t)rows->terms, sizeof(group_term)),
                         ctx->allocate((size_t)rows->terms, sizeof(group_records))};
  const double *effects = rows->design_effects;
  for (int t = 0; t < rows->terms; t++) {
    out.terms[t] = new_group_term(ctx, &records, rows->groups[t].codes, rows->groups[t].units);
    for (int a = 0; a < estimate_count(out.terms + t) && effects; a++)
      out.terms[t].estimates[a].design_effect = *effects++;
  }

  double *weights = copy_doubles(ctx, p->outcome_weights, (size_t)records.labeled);
  if (!p->pooled && m->recalibrates) balance_proxy(ctx, &records, rows->crossings, weights);
  if (!p->pooled) rake_labels(ctx, &records, out.terms, rows->terms, weights);
  records.label_weights = weights;

  const group_rule rule = {.lambda = fixed_lambda(p, m),
                           .is_adaptive = m->recalibrates,
                           .is_pooled = p->pooled,
                           .small_sample = p->input->options.small_sample,
                           .is_share = p->input->outcome_family->is_bounded};
  const int labeled_units = labeled_unit_count(p);
  for (int t = 0; t < rows->terms; t++) {
    group_term *term = out.terms + t;
    group_rule alone = rule;
    alone.lambda = 0;
    const void *mark = ctx->mark();
    estimate_term(p, &records, alone, rows->is_quantile, term);
    ctx->release(mark);
    for (int a = 0; a < estimate_count(term); a++)
      term->estimates[a].labels_alone_se = term->estimates[a].se;
    out.records[t] = estimate_term(p, &records, rule, rows->is_quantile, term);
    measure_unlabeled_excess(ctx, &records, labeled_units, term);
    if (!rows->shrinks) continue;
    shrink_groups(p, &records, mean_basis(ctx, rows->sums.basis, rows->of_basis[t], term),
                  out.terms->estimates, term);
    if (rule.is_share)
      bound_shares(term);
    else
      bound_shrunk_means(&records, term);
  }
  if (rule.small_sample && !rows->is_quantile)
    allow_for_unlabeled(&records, out.terms, rows->terms);
  return out;
}
