#ifndef RECTIFY_PROJECTION_H
#define RECTIFY_PROJECTION_H

#include "method/method.h"

/* Moves the labels-alone fit by a regression of its scores on the contrast's. `ridge` is a penalty
   in units of one average row; when it is positive, the weight is also shrunk as far as leaving
   each unit out advises. */
solution project_on_contrast(const problem *p, const contrast *c, double ridge);

/* The labels-alone fit moved one Newton step by `weight` times the contrast. */
solution step_by_contrast(const problem *p, const contrast *c, matrix weight);

#endif
