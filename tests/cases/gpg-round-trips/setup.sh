echo "the plan" >plain
