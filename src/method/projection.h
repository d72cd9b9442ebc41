#ifndef RECTIFY_PROJECTION_H
#define RECTIFY_PROJECTION_H

#include "method/method.h"

/* The labels-alone fit moved one Newton step by `weight` times the contrast. */
solution step_by_contrast(const problem *p, const contrast *c, matrix weight);

#endif
