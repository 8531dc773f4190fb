mkdir ../conf/policy.d
echo "secrets: ['db:password']" > ../conf/policy.d/secrets.yaml
umask 077
echo 'password=old-5d1f0c-not-real' > app.conf
